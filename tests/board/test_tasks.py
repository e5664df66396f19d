"""A background task's exception reaches the log."""

import io

from support import need

from lite.log import Logger

ON_SMALL_LOG = True


def run(task, then=None):
    """What is logged while `task(asyncio)` runs in the background."""
    asyncio = need("asyncio")
    from lite.log.tasks import log_exceptions

    stream = io.BytesIO()

    async def main():
        log_exceptions(Logger("app", sink=stream), then and (lambda: then(stream.getvalue())))
        try:
            asyncio.create_task(task(asyncio))
            for _ in range(10):
                await asyncio.sleep(0)
        finally:
            asyncio.get_event_loop().set_exception_handler(None)

    asyncio.run(main())
    return stream.getvalue()


async def read_sensor(asyncio):
    await asyncio.sleep(0)
    raise ValueError("bad sensor")


def test_the_traceback_is_logged_before_the_callback_runs():
    seen = []
    text = run(read_sensor, seen.append)
    assert text.startswith(b"[app][ERROR] Task exception was") and b"[app][ERROR] Traceback" in text
    assert b", in read_sensor\n" in text and text.endswith(b"[app][ERROR] ValueError: bad sensor\n")
    assert seen == [text]


def test_a_failure_that_is_awaited_and_a_cancellation_are_not_logged():
    finished = []

    async def supervise(asyncio):
        asyncio.create_task(read_sensor(asyncio)).cancel()
        try:
            await asyncio.create_task(read_sensor(asyncio))
        except ValueError:
            finished.append(True)

    assert run(supervise) == b"" and finished
