# The team server. See docs/guide/deployment.md.
FROM python:3.15-slim

COPY . /src
RUN pip install --no-cache-dir "/src[federate]" \
    && useradd --system --uid 10001 fedrak \
    && install -d -o fedrak -m 700 /state

USER fedrak
VOLUME /state
EXPOSE 8642
HEALTHCHECK CMD ["python", "-c", "import ssl, urllib.request as u; c = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT); c.check_hostname = False; c.load_verify_locations('/state/team-certificate.pem'); u.urlopen('https://127.0.0.1:8642/health', context=c, timeout=10)"]
ENTRYPOINT ["fedrak", "serve", "--host", "0.0.0.0", "--port", "8642", "--state", "/state"]
