# See docs/deployment.md.
FROM python:3.11-slim

# rasterio's wheels link to the system's libexpat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir torch torchvision --index-url https://download.pytorch.org/whl/cpu
COPY . /src
RUN pip install --no-cache-dir "/src[all]" \
    && useradd --create-home --uid 1000 changeboard \
    && install -d -o changeboard /workspace /models

USER changeboard
ENV HF_HOME=/models
WORKDIR /
VOLUME ["/workspace", "/models"]
EXPOSE 8501
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=5)"]
ENTRYPOINT ["changeboard", "-w", "/workspace"]
CMD ["serve", "--host", "0.0.0.0"]
