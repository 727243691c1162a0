# xtask/ship/image.sh assembles the context, from a binary and the libraries that it links.
FROM scratch
COPY root/ /
COPY --chown=65532:65532 writable/ /
LABEL org.opencontainers.image.title=Orrery org.opencontainers.image.licenses=MIT
# The OpenSSL in Kafka's client looks for roots where it was built, unless it is told.
ENV PATH=/usr/local/bin \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    ORRERY_DATA_DIR=/data \
    ORRERY_LISTEN=0.0.0.0:8000
USER 65532:65532
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["orrery", "health"]
ENTRYPOINT ["orrery"]
CMD ["serve"]
