"""The hook client: python -I -S hook.py AGENT DATA_DIR, with the payload on stdin. It always exits 0.

It is run for every event, so it imports only built-in modules, and parses nothing.
With `status-line` for AGENT, it prints Imprint's segment of a status line, and starts and stores nothing.
"""

import _signal
import _socket
import posix
import sys
import time

IS_CHILD = len(sys.argv) > 3 and sys.argv[3].isdecimal()
# Sent with every copy of the event, so that one which is both delivered late and spooled is known as one.
FIRED = int(sys.argv[3]) if IS_CHILD else time.time_ns() // 1000
ENTRYPOINT = posix.environ.get(b"CLAUDE_CODE_ENTRYPOINT", b"").decode("ascii", "ignore")


def ask(agent: str, payload: bytes, seconds: float) -> bool:
    """Print the service's answer. False if the service did not take the event."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        posix.chdir(sys.argv[2])  # its path may be longer than a socket's may be
        connection.settimeout(seconds)
        connection.connect("imprint.sock")
        query = f"at={FIRED}&entrypoint={ENTRYPOINT if ENTRYPOINT.replace('-', '').isalnum() else ''}"
        head = f"POST /imprint/hook/{agent}?{query} HTTP/1.0\r\nContent-Length: {len(payload)}\r\n\r\n"
        for part in (head.encode(), payload) if len(payload) >> 20 else (head.encode() + payload,):
            connection.sendall(part)  # a large payload is never copied
        answer = body = b""
        while part := connection.recv(65536):
            answer += part
            headers, is_whole, body = answer.partition(b"\r\n\r\n")
            if is_whole and b"content-length: %d" % len(body) in headers.split(b"\r\n"):
                break  # with no wait for the service to close
    except OSError:
        return False
    finally:
        connection.close()
    if answer[9:12] == b"200":
        posix.write(1, body)
    return answer[9:10] in (b"2", b"4")


def note_disabled(payload: bytes) -> None:
    """So that this session's transcript stays out too. The consent stage reads the note."""
    session = payload.partition(b'"session_id"')[2].split(b'"', 2)[1]
    posix.chdir(sys.argv[2])
    try:
        posix.mkdir("withheld", 0o700)
    finally:
        name = f"withheld/{session[:100].hex()}.disabled"
        posix.write(posix.open(name, posix.O_WRONLY | posix.O_CREAT | posix.O_APPEND, 0o600), b"%d\n" % FIRED)


def hand_over(*_: object) -> None:
    """The slow path runs in a child, which can outlive the hook. On macOS a fork without exec is unsafe."""
    global payload
    _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, 9.8)
    ours, theirs = _socket.socketpair()
    command = [sys.executable, "-I", "-S", __file__, *sys.argv[1:3], str(FIRED)]
    as_stdin = [(posix.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
    try:
        posix.posix_spawn(sys.executable, command, posix.environ, file_actions=as_stdin)
    except OSError:
        return  # there is no room for a process, so this one does what it can
    theirs.close()
    ours.sendall(payload)
    payload = b""  # it may be huge, and the child has it now
    ours.shutdown(_socket.SHUT_WR)
    ours.recv(1)  # until the child ends, or goes on alone
    posix._exit(0)


def finish_alone(*_: object) -> None:
    """Time is up, as on a starved machine. The agent goes on, and this child gets the event to disk."""
    for stream in (2, 1, 0):  # Codex waits for whoever holds these
        posix.dup2(posix.open("/dev/null", posix.O_RDWR), stream)
    _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, 30)


if __name__ == "__main__":
    try:
        if IS_CHILD:
            posix.setsid()
        _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
        _signal.setitimer(_signal.ITIMER_REAL, 30 if IS_CHILD else 2.8)
        payload = sys.stdin.buffer.read()
        disabled = posix.environ.get(b"IMPRINT_DISABLE") == b"1"
        if sys.argv[1] == "status-line":
            if disabled or not ask(sys.argv[1], payload, 1.0):
                posix.write(1, b"Imprint: off here\n" if disabled else b"Imprint: not running\n")
            posix._exit(0)
        _signal.signal(_signal.SIGALRM, finish_alone if IS_CHILD else hand_over)
        if IS_CHILD:
            _signal.setitimer(_signal.ITIMER_REAL, max(2.8 - abs(time.time() - FIRED / 1e6), 0.001))
        if disabled:
            note_disabled(payload)
        elif IS_CHILD or not ask(sys.argv[1], payload, 1.0):
            if not IS_CHILD:
                hand_over()
            import site

            site.main()
            site.addsitedir(__file__.rsplit("/", 2)[0])  # -I hides a --user install
            from imprint.flows.spool import deliver_late

            deliver_late(sys.argv[1], sys.argv[2], payload, FIRED, ENTRYPOINT, ask)
    finally:
        posix._exit(0)
