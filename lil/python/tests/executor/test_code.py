"""A script's own functions, globals and modules."""


def test_a_script_needs_no_guard_and_its_globals_are_never_stale(scripts):
    output, _ = scripts.run(
        """
        import sng
        def scaled(x): return x * SCALE
        with sng.Executor(1, local=True) as executor:
            for SCALE in (2, 3, 2):
                print(executor.submit(scaled, 1).result(), *executor.map(scaled, [1]))
        """
    )
    assert output.split() == ["2", "2", "3", "3", "2", "2"]


def test_what_an_initializer_sets_is_the_workers_own(scripts):
    output, _ = scripts.run(
        """
        import threading, sng
        lock, state, calls, label = None, {"a": {}}, None, "old"

        def prepare(value):
            global lock, calls
            lock, calls = threading.Lock(), 0
            state["a"]["b"] = value, label

        def look():
            global calls
            calls += 1
            return lock.locked(), state["a"]["b"], label, calls

        with sng.Executor(1, local=True, initializer=prepare, initargs=[7]) as executor:
            print(executor.submit(look).result())
            label = "new"
            print(*executor.map(lambda _: look(), [0]))
            print(executor.submit(lambda call: call(), look).result())
        """
    )
    assert output.splitlines() == [
        "(False, (7, 'old'), 'old', 1)",
        "(False, (7, 'old'), 'new', 2)",
        "(False, (7, 'old'), 'new', 3)",
    ]


def test_modules_follow_their_edits(scripts):
    output, _ = scripts.run(
        """
        import importlib, os, pathlib, sys, sng
        sys.dont_write_bytecode = True

        def write(name, value):
            pathlib.Path(name).write_text(f"def value(): return {value}")
            importlib.invalidate_caches()

        def lazily():
            from kit import unloaded
            return unloaded.value()

        with sng.Executor(2, local=True) as executor:
            os.mkdir("kit")
            for version in (1, 22, 333):
                write("kit/loaded.py", version)
                write("kit/unloaded.py", -version)
                loaded = importlib.reload(importlib.import_module("kit.loaded"))
                for function in (loaded.value, lazily):
                    print(*{it.result() for it in [executor.submit(function) for _ in range(9)]})
            write("kit/unloaded.py", "= 1")
            print(type(executor.submit(lazily).exception()).__name__)
            print(executor.submit(__import__, "absent").exception())
        """
    )
    assert output.splitlines() == [
        *map(str, (1, -1, 22, -22, 333, -333)),
        "SyntaxError",
        "No module named 'absent'",
    ]


def test_a_global_is_the_workers_own_even_if_the_initializer_sets_it_to_what_it_was(scripts):
    output, _ = scripts.run(
        """
        import time, sng
        count = 0

        def prepare():
            global count
            count = 0
            time.sleep(3.5)

        with sng.Executor(1, local=True, initializer=prepare, task_timeout=1) as executor:
            count = 5
            print(executor.submit(lambda: count).result())
        """
    )
    assert output == "0\n"
