// Streamlit calls this on every rerun; the component itself starts once, and stops when its page is left.
const mounted = new WeakMap();

export default function ({ data, parentElement }) {
  if (!mounted.has(parentElement)) {
    const root = parentElement.appendChild(document.createElement("div"));
    root.className = "root";
    root.dataset.workspace = data.workspace;
    const life = new AbortController();
    mounted.set(parentElement, { root, life });
    const load = (name) => import(new URL(`api/assets/${name}.js`, location.href));
    Promise.all([load(data.module), load("annotator")]).then(
      ([module, { signInAs }]) => {
        signInAs(data.account);
        if (!life.signal.aborted) module.start(root, data, life.signal);
      },
      () => (root.textContent = "The page could not be loaded. Reload it, and check that the server is running."),
    );
  }
  return () => {
    const { root, life } = mounted.get(parentElement) ?? {};
    mounted.delete(parentElement);
    life?.abort();
    root?.remove();
  };
}
