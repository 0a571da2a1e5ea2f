"""python -I -S hook.py AGENT DATA_DIR runs hook_client.py from its bytecode, which no script can have."""

import posix

if __name__ == "__main__":
    try:
        loader = type(globals()["__loader__"])(__name__, __file__[:-3] + "_client.py")
        exec(loader.get_code(__name__))
    finally:
        posix._exit(0)
