FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY cart_engine cart_engine
COPY service service
COPY migrations migrations
RUN python -m venv /opt/cart \
    && /opt/cart/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt ".[onnx]"


FROM python:3.11-slim
# Another user id, which Docker and OpenShift put in group 0, can also write the registry and read the kernels.
RUN useradd --uid 10001 --no-create-home --home-dir /data cart \
    && install --directory --owner cart --group 0 --mode 770 /data \
    && install --directory --owner cart --group 0 --mode 755 /kernels
COPY --from=build /opt/cart /opt/cart
ENV PATH=/opt/cart/bin:$PATH \
    CART_HOST=0.0.0.0 \
    CART_PORT=8000 \
    CART_DATABASE_URL=sqlite:////data/registry.db \
    CART_KERNEL_CACHE=/kernels
USER 10001
WORKDIR /data
# The machine code is for the processor that builds the image. Another kind compiles its own as it starts.
RUN python -c "import cart_engine; cart_engine.warm_up()" && chmod -R a+rX /kernels
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['CART_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["cart"]
CMD ["serve"]
