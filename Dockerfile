# Without accounts Changeboard serves on loopback only, so the container needs the host's network:
#   docker build -t changeboard .
#   docker run --network host -v changeboard:/home/changeboard changeboard
FROM python:3.11-slim

# rasterio's wheels link to the system's libexpat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir torch torchvision --index-url https://download.pytorch.org/whl/cpu
COPY . /src
RUN pip install --no-cache-dir /src && useradd --create-home changeboard

USER changeboard
WORKDIR /home/changeboard
VOLUME /home/changeboard
ENTRYPOINT ["changeboard"]
CMD ["demo"]
