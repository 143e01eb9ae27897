"""A conversation: the user's turns and the model's, beginning and ending with the user's."""

Turns = tuple[str, ...]


def as_messages(turns: Turns) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(turns)]


def as_text(turns: Turns) -> str:
    """For a model with no chat format, whose replies simply continue the text."""
    return "".join("\n\n" * (i > 0 and i % 2 == 0) + turn for i, turn in enumerate(turns))
