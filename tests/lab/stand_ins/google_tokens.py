"""Google's side of authentication: access tokens for the app, and the tokens that come with events."""

import secrets
import time

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google_common import PROJECT_NUMBER, Refusal, need

APP_ACCOUNT = "orrery@lab.iam.gserviceaccount.com"
CHAT_ACCOUNT = "chat@system.gserviceaccount.com"
ADDON_ACCOUNT = "service-{}@gcp-sa-gsuiteaddons.iam.gserviceaccount.com"
SCOPE = "https://www.googleapis.com/auth/"
CHAT_SCOPES = {SCOPE + "chat.bot"}
PUBSUB_SCOPES = {SCOPE + "pubsub", SCOPE + "cloud-platform"}
# Google's libraries name this audience whatever the key file's token_uri is.
TOKEN_AUDIENCE = "https://oauth2.googleapis.com/token"
HOUR = 3600


class Key:
    def __init__(self):
        self.id = secrets.token_hex(20)
        self.private = rsa.generate_private_key(public_exponent=65537, key_size=2048)

    def jwk(self):
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.private.public_key(), as_dict=True)
        return {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": self.id} | {k: public[k] for k in "ne"}


APP_KEY, CHAT_KEY, ID_KEY, UNPUBLISHED_KEY = (Key() for _ in range(4))
granted = {}  # access token -> scopes, expiry


def jwks():
    return {"keys": [CHAT_KEY.jwk(), ID_KEY.jwk()]}


def key_file(token_uri):
    pem = APP_KEY.private.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return {
        "type": "service_account",
        "project_id": "lab",
        "private_key_id": APP_KEY.id,
        "private_key": pem.decode(),
        "client_email": APP_ACCOUNT,
        "client_id": "100000000000000000009",
        "token_uri": token_uri,
        "universe_domain": "googleapis.com",
    }


def grant(form, token_uri):
    bearer = form.get("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    need(bearer, "Invalid grant_type.", oauth="unsupported_grant_type")
    try:
        claims = jwt.decode(
            form.get("assertion", ""),
            APP_KEY.private.public_key(),
            algorithms=["RS256"],
            audience=[token_uri, TOKEN_AUDIENCE],
            issuer=APP_ACCOUNT,
            leeway=60,
            options={"require": ["iat", "exp"]},
        )
    except jwt.PyJWTError as error:
        raise Refusal(400, f"Invalid JWT: {error}") from error
    need(0 < claims["exp"] - claims["iat"] <= HOUR, "Invalid JWT: it may live for an hour at most.")
    itself = claims.get("sub", APP_ACCOUNT) == APP_ACCOUNT
    need(itself, "This account may not act for a user.", 401, oauth="unauthorized_client")
    scopes = set(str(claims.get("scope", "")).split())
    need(scopes and scopes <= CHAT_SCOPES | PUBSUB_SCOPES, "Invalid OAuth scope.", oauth="invalid_scope")
    token = "lab." + secrets.token_urlsafe(32)
    granted[token] = scopes, time.time() + HOUR
    return {"access_token": token, "expires_in": HOUR - 1, "token_type": "Bearer"}


def authorize(request, accepted):
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    scopes, expiry = granted.get(token, (set(), 0))
    valid = scheme.lower() == "bearer" and time.time() < expiry
    need(valid, "Request had invalid authentication credentials.", 401)
    need(scopes & accepted, "Request had insufficient authentication scopes.", 403)


def event_token(mode, audience, forge=None):
    """The bearer token of one delivery. A forgery is wrong in the named way only."""
    issued = int(time.time()) - (2 * HOUR if forge == "expired" else 0)
    if forge == "audience":
        audience = "987654321" if mode == "project" else "https://other.example.com/chat"
    claims = {"aud": audience, "iat": issued, "exp": issued + HOUR}
    if mode == "project" and forge != "identity":
        key = CHAT_KEY
        claims["iss"] = CHAT_ACCOUNT
    else:
        key = ID_KEY
        email = ADDON_ACCOUNT.format(PROJECT_NUMBER) if mode == "addon" else CHAT_ACCOUNT
        if forge == "identity":
            # Another project's add-on is the nearest miss: it passes a check of the domain alone.
            email = ADDON_ACCOUNT.format("987654321")
        subject = "100000000000000000008"
        claims |= {"iss": "https://accounts.google.com", "sub": subject, "azp": subject}
        claims |= {"email": email, "email_verified": True}
    signer = UNPUBLISHED_KEY if forge == "signature" else key
    return jwt.encode(claims, signer.private, "RS256", headers={"kid": key.id})
