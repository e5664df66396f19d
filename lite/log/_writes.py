"""What the writers of lines to streams share. Only the owner of the text channel uses it."""

torn: "list[object]" = []  # streams that took part of their last line. Four fit without the heap
exact = bytearray()  # a line with nothing after it, for a `write` that takes no count


def refuse(stream: object, count: "int | None") -> bool:
    """Note that `stream` took only `count` bytes of a line, and return False."""
    if count and stream not in torn:
        torn.append(stream)
    return False
