# Build from the project's root, as docs/guide.md shows.
FROM python:3.11-slim

# PyPI's torch brings several GB of CUDA, so it comes from an index of CPU builds.
ARG TORCH_INDEX
WORKDIR /source
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt --no-deps \
    --index-url "${TORCH_INDEX:?give --build-arg TORCH_INDEX=URL, the index of the CPU builds of PyTorch}" torch==2.13.0

COPY pyproject.toml README.md LICENSE ./
COPY hearthflow hearthflow
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --uid 1000 --user-group --home-dir /data hearthflow \
    && install --directory --owner 1000 --group 1000 --mode 700 /data

USER 1000:1000
WORKDIR /data
VOLUME /data
# Compiled kernels go to the volume, or each new container would compile them again.
ENV NUMBA_CACHE_DIR=/data/cache
ENTRYPOINT ["hearthflow"]
CMD ["--help"]
