// Streamlit calls this on every rerun; the component itself starts once, and stops when its page is left.
const mounted = new WeakMap();

export default function ({ data, parentElement }) {
  if (!mounted.has(parentElement)) {
    const root = parentElement.appendChild(document.createElement("div"));
    root.className = "root";
    const life = new AbortController();
    mounted.set(parentElement, { root, life });
    import(new URL(`api/assets/${data.module}.js`, location.href)).then(
      (module) => life.signal.aborted || module.start(root, data, life.signal),
      () => (root.textContent = "The page could not be loaded. Is the server running?"),
    );
  }
  return () => {
    const { root, life } = mounted.get(parentElement) ?? {};
    mounted.delete(parentElement);
    life?.abort();
    root?.remove();
  };
}
