# Not yet built or run: it was written on a machine without a Docker engine.
#   docker build -t drapefarm .
#   docker run --rm --init --user "$(id -u)" -v "$PWD:/show" drapefarm run job.yaml --out results
FROM python:3.11-slim

COPY . /src
# Alembic has no wheel for ARM.
RUN if [ "$(uname -m)" = x86_64 ]; then extras=alembic,cluster,film; else extras=cluster,film; fi \
    && pip install --no-cache-dir --constraint /src/constraints.txt "/src[$extras]" \
    && rm -r /src

# Kernels are compiled for the CPU that runs them, so they are not part of the image. Mount /cache to keep them.
RUN useradd --uid 1000 --create-home drapefarm && install -d -m 1777 /cache /show
ENV NUMBA_CACHE_DIR=/cache
USER 1000
WORKDIR /show

ENTRYPOINT ["drapefarm"]
CMD ["demo"]
