"""What a person does to sign in, and a passkey in software for them to do it with."""

import json
import os
import re
from base64 import b32decode
from hashlib import sha256
from time import time

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client
from fido2.cose import ES256
from fido2.utils import websafe_encode
from fido2.webauthn import (
    AttestationObject,
    AttestedCredentialData,
    AuthenticatorData,
    CollectedClientData,
)

from tests.support.browser import PASSWORD

EMAIL = "oncall@example.com"
ADD_PASSKEY = "/account/security/passkeys/new"
ADD_APP = "/account/security/app/new"
_SITE = sha256(b"testserver").digest()
_PRESENT_AND_VERIFIED = AuthenticatorData.FLAG.UP | AuthenticatorData.FLAG.UV


def sign_in(client=None, email=EMAIL, then=""):
    client = client or Client()
    client.last = client.post(f"/sign-in?next={then}", {"email": email, "password": PASSWORD})
    return client


def is_signed_in(client):
    return client.get("/account").status_code == 200


def options_in(page):
    return json.loads(re.search(r'id="passkey-options"[^>]*>(.*?)</script>', page.text)[1])


class Passkey:
    def __init__(self):
        self.key, self.id = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)

    def add(self, client):
        options = options_in(client.get(ADD_PASSKEY))["creation_options"]
        self.user = options["publicKey"]["user"]["id"]
        public_key = ES256.from_cryptography_key(self.key.public_key())
        credential = AttestedCredentialData.create(bytes(16), self.id, public_key)
        flags = _PRESENT_AND_VERIFIED | AuthenticatorData.FLAG.AT
        data = AuthenticatorData.create(_SITE, flags, 0, credential)
        response = {
            "clientDataJSON": websafe_encode(_client_data("create", options)),
            "attestationObject": websafe_encode(AttestationObject.create("none", data, {})),
        }
        added = client.post(ADD_PASSKEY, {"name": "Laptop", "credential": self._json(response)})
        assert added.status_code == 302
        return self

    def sign(self, options):
        data = AuthenticatorData.create(_SITE, _PRESENT_AND_VERIFIED, 0)
        client_data = _client_data("get", options)
        signature = self.key.sign(data + client_data.hash, ec.ECDSA(hashes.SHA256()))
        parts = {"clientDataJSON": client_data, "authenticatorData": data, "signature": signature}
        encoded = {name: websafe_encode(part) for name, part in parts.items()}
        return self._json({**encoded, "userHandle": self.user})

    def sign_in(self, client):
        options = client.get("/passkey", headers={"Accept": "application/json"}).json()
        return client.post("/passkey", {"credential": self.sign(options["request_options"])})

    def _json(self, response):
        name = websafe_encode(self.id)
        return json.dumps({"id": name, "rawId": name, "type": "public-key", "response": response})


def _client_data(verb, options):
    challenge = options["publicKey"]["challenge"]
    return CollectedClientData.create(f"webauthn.{verb}", challenge, "https://testserver")


class App:
    def add(self, client):
        self.secret = client.get(ADD_APP).context["form"].secret
        assert client.post(ADD_APP, {"code": self.code()}).status_code == 302
        return self

    def code(self):
        return TOTP(b32decode(self.secret), 6, hashes.SHA1(), 30).generate(time()).decode()
