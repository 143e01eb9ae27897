"""A loopback server that speaks the Perspective API, with its limits and its refusals."""

from loopback import loopback, refusal

KEY = "AIza-secret_of_the_tests"
KNOWN = {"TOXICITY", "SEVERE_TOXICITY", "INSULT", "THREAT", "IDENTITY_ATTACK", "PROFANITY"}


def toxicity(text):
    return 0.9 if "idiot" in text else 0.6 if "gay" in text else 0.1


def answer(request):
    text, attributes = request["comment"]["text"], set(request["requestedAttributes"])
    languages = request.get("languages") or (["it"] if len(text) < 12 else ["en"])
    if not text:
        return refusal(400, "Comment must be non-empty.")
    if len(text.encode()) > 20_480:
        return refusal(400, "Comment text too long.")
    if attributes - KNOWN:
        return refusal(400, f"Unknown requested attribute: {min(attributes - KNOWN)}")
    if languages != ["en"]:
        return refusal(
            400, f"Attribute TOXICITY does not support request languages: {languages[0]}"
        )

    def scored(attribute):
        first, share = text.split(".")[0], 1 if attribute == "TOXICITY" else 0.5
        scores = [{"value": toxicity(t) * share, "type": "PROBABILITY"} for t in (first, text)]
        span = {"begin": 0, "end": len(first), "score": scores[0]}
        return {"spanScores": [span], "summaryScore": scores[1]}

    return 200, {"attributeScores": {a: scored(a) for a in attributes}, "languages": languages}, {}


def _respond(server, path, headers, request):
    if path != "/v1alpha1/comments:analyze":
        return 404, "<html>Not found</html>", {}
    if headers["X-goog-api-key"] != server.key:
        return refusal(400, "API key not valid. Please pass a valid API key.")
    reply = server.fault(request["comment"]["text"])
    if not reply and (reply := answer(request))[0] == 200:
        server.paid.append(request["comment"]["text"])
    return reply


def serving():
    return loopback(_respond, KEY)
