"""An OpenID provider on loopback that says whatever a test wants it to."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from django.test import Client

SECRET = "the-client-secret"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, reply = self.server.reply(self.path, dict(parse_qsl(body)))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = ec.generate_private_key(ec.SECP256R1())
        self.discovery = {"issuer": self.url} | {
            name: f"{self.url}/{name}"
            for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def settings(self, **more):
        return {"issuer": self.url, "client_id": "askhuman", "client_secret": SECRET, **more}

    def reply(self, path, form):
        if path == "/jwks_uri":
            key = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            return 200, {"keys": [key]}
        if path != "/token_endpoint":
            return 200, self.discovery
        if form["client_secret"] != SECRET or not form["code_verifier"]:
            return 401, {"error": "invalid_client"}
        id_token = jwt.encode(self.claims, self.signing_key, "ES256")
        return 200, {"access_token": "unused", "id_token": id_token}

    def sign_in(self, email, /, client=None, then="", **claims):
        """Gives the browser, whose `last` is the page that it ended on."""
        client = client or Client()
        client.last = client.get("/sso/start", {"next": then})
        if client.last.status_code == 302:
            query = self.consent(client.last.url, email, **claims)
            client.last = client.get("/sso/callback", query)
        return client

    def consent(self, url, email, /, **claims):
        """Takes a browser that was sent to `url`, and gives the query that it comes back with."""
        asked = dict(parse_qsl(urlsplit(url).query))
        self.claims = {
            "iss": self.url,
            "aud": "askhuman",
            "exp": time.time() + 60,
            "sub": f"id-of-{email}",
            "email": email,
            "email_verified": True,
            "nonce": asked["nonce"],
            **claims,
        }
        return {"code": "code", "state": asked["state"]}
