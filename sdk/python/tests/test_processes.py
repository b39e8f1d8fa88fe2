import multiprocessing
import os
import textwrap
import unittest

from .mock_service import MockService
from .service import Case, Report, service_url

# With the background send put off, only a flush or the exit can deliver.
PRELUDE = """
import atexit, multiprocessing, os, sys, threading
url, key, *options = sys.argv[1:]
late = []
atexit.register(lambda: [call() for call in late])
import evenhand
evenhand._sender._SEND_INTERVAL = 3600
evenhand._sender._EXIT_TIMEOUT = 60
client = evenhand.Client(url, os.environ["EVENHAND_SDK_TOKEN"], 60)
"""

needs_fork = unittest.skipUnless(hasattr(os, "fork"), "needs fork")


class Processes(Case):
    def spent(self, program, *options):
        key = self.start()
        decision = self.client().assign(key, "u")
        self.run_python(PRELUDE + textwrap.dedent(program), service_url(), key, *options)
        return Report(key).value("spent", decision.variant)

    def test_exit_flushes_even_an_abandoned_client(self):
        self.assertEqual(self.spent("client.track(key, 'u', 3); del client"), 3)

    def test_event_from_a_later_exit_handler(self):
        self.assertEqual(self.spent("late.append(lambda: client.track(key, 'u', 3))"), 3)

    def test_multiprocessing_workers_flush(self):
        program = """
            def work():
                client.track(key, "u", 10)

            if __name__ == "__main__":
                client.track(key, "u", 1)
                workers = [multiprocessing.get_context(options[0]).Process(target=work) for _ in range(2)]
                for worker in workers:
                    worker.start()
                for worker in workers:
                    worker.join()
        """
        for method in multiprocessing.get_all_start_methods():
            with self.subTest(method):
                self.assertEqual(self.spent(program, method), 21)

    def test_a_pools_workers_flush_when_it_terminates_them(self):
        program = """
            import ctypes, time

            def work(stuck):
                client.track(key, "u", 10)
                if stuck:
                    open(stuck, "w").close()
                    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(128)
                    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)  # no signal interrupts this

            if __name__ == "__main__":
                with multiprocessing.get_context(options[0]).Pool(2) as pool:
                    pool.map(work, [None] * 4)
                    pool.apply_async(work, [flag := __file__ + ".stuck"])
                    while not os.path.exists(flag):
                        time.sleep(0.01)
        """
        for method in multiprocessing.get_all_start_methods():
            with self.subTest(method):
                self.assertEqual(self.spent(program, method), 50)

    @needs_fork
    def test_child_shares_nothing_with_its_parent(self):
        program = """
            client.assign(key, "parent")
            client.track("before", "parent")
            held, forked = threading.Event(), threading.Event()

            def hold_locks():
                parts = client._parts.get()
                with parts.queue._lock, parts.sender._sending, parts.decider._breaker._lock:
                    held.set()
                    forked.wait()

            threading.Thread(target=hold_locks).start()
            held.wait()
            if os.fork() == 0:
                import signal
                signal.alarm(50)  # a deadlocked child must not outlive the test
                assert client.stats().queued == 0 and client.assign(key, "child").enrolled
                client.track("after", "child")
                sys.exit()
            forked.set()
            assert os.wait()[1] == 0 and client.assign(key, "parent").enrolled
            client.track("after", "parent")
        """
        server = MockService(self)
        self.run_python(PRELUDE + textwrap.dedent(program), server.url, "e")
        events = [(event["name"], event["unit"]) for event in server.events]
        self.assertEqual(events, [("after", "child"), ("before", "parent"), ("after", "parent")])
        self.assertEqual(len({event["id"].rsplit("-", 1)[0] for event in server.events}), 2)
        self.assertEqual(server.connections(), 2)
