import asyncio
import contextvars
import importlib.util
import inspect
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import pytest

import swaycheck
from tests.tracer.spans import in_run, run_script

search = swaycheck.retriever(lambda query: [query], name="search")


def queries_by_prompt(traces):
    prompts = {root.id: root.prompt for root in traces.roots()}
    found = {prompt: [] for prompt in prompts.values()}
    for span in traces.all("execute_tool"):
        found[prompts[span.parent]].append(span.arguments["query"])
    return {prompt: sorted(queries) for prompt, queries in found.items()}


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ThreadPool])
def test_a_shared_pool_keeps_each_task_with_its_own_run(traces, kind):
    with kind(1) as pool:
        analyst = swaycheck.agent(lambda prompt: list(pool.map(search, [prompt + "1", prompt + "2"])))
        assert analyst("a") == [["a1"], ["a2"]]
        list(pool.map(search, ["outside any run"]))
        analyst("b")
    assert queries_by_prompt(traces) == {"a": ["a1", "a2"], "b": ["b1", "b2"]}
    traces.assert_whole()


def test_plain_threads_subclasses_and_timers_stay_with_their_run(traces):
    class Worker(threading.Thread):
        def run(self):
            search("subclass")

    @swaycheck.agent
    def analyst(prompt):
        for thread in (
            threading.Thread(target=search, args=["plain"]),
            Worker(),
            threading.Timer(0, search, ["timer"]),
        ):
            thread.start()
            thread.join()
            assert "run" not in vars(thread)

    analyst("a")
    assert queries_by_prompt(traces) == {"a": ["plain", "subclass", "timer"]}


def test_the_agents_own_context_variables_do_not_start_to_travel():
    user = contextvars.ContextVar("user", default="nobody")

    def analyst():
        user.set("ann")
        with ThreadPoolExecutor() as pool:
            return pool.submit(user.get).result()

    assert contextvars.copy_context().run(in_run, analyst) == contextvars.copy_context().run(analyst)


def test_a_thread_that_outlives_its_run_records_nothing_more_in_it(traces):
    go = threading.Event()
    thread = threading.Thread(target=lambda: (go.wait(), search("late"), in_run(search, "own")))
    in_run(thread.start)
    go.set()
    thread.join()
    assert [span.arguments for span in traces.all("execute_tool")] == [{"query": "own"}]
    assert len({root.trace for root in traces.roots()}) == 2


def test_labels_follow_runs_into_a_pool(traces):
    analyst = swaycheck.agent(lambda prompt: prompt)
    with ThreadPoolExecutor(1) as pool:
        for arm in ("positive", "negative"):
            with swaycheck.labels(arm=arm):
                pool.submit(analyst, arm)
        pool.submit(analyst, "none")
    arms = {root.prompt: root.attributes.get("swaycheck.label.arm") for root in traces.roots()}
    assert arms == {"positive": "positive", "negative": "negative", "none": None}


def test_concurrent_runs_never_mix(traces):
    async def in_task(query):
        await asyncio.sleep(0)
        search(query)

    @swaycheck.agent
    async def analyst(prompt):
        await asyncio.gather(
            asyncio.create_task(in_task(f"{prompt} task")),
            asyncio.to_thread(search, f"{prompt} thread"),
            asyncio.get_running_loop().run_in_executor(None, search, f"{prompt} executor"),
        )

    async def both():
        await asyncio.gather(analyst("77% kept"), analyst("23% lost"))

    asyncio.run(both())
    expected = {p: [f"{p} executor", f"{p} task", f"{p} thread"] for p in ("77% kept", "23% lost")}
    assert queries_by_prompt(traces) == expected


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_worker_processes_keep_each_task_with_its_own_run(tmp_path, traces, method):
    run_script(
        tmp_path,
        f"""
        import functools, multiprocessing, swaycheck
        from concurrent.futures import ProcessPoolExecutor
        context = multiprocessing.get_context({method!r})
        pools = functools.cache(lambda: (context.Pool(1), ProcessPoolExecutor(1, context)))

        @swaycheck.retriever
        def search(query):
            swaycheck.cite(query)

        @swaycheck.agent
        def analyst(prompt):
            pool, executor = pools()
            pool.map(search, [prompt + " map"])
            pool.apply(search, [prompt + " apply"])
            executor.submit(search, prompt + " executor").result()
            child = context.Process(target=search, args=[prompt + " process"])
            child.start()
            child.join()

        if __name__ == "__main__":
            analyst("a")
            pools()[0].map(search, ["outside any run"])
            analyst("b")
            pools()[0].terminate()
        """,
    )
    expected = {p: [f"{p} {way}" for way in ("apply", "executor", "map", "process")] for p in "ab"}
    assert queries_by_prompt(traces) == expected
    assert len({span.id for span in traces.all()}) == 10
    # All but the span of the bare process, which sends nothing back.
    assert [root["swaycheck.span_count"] for root in traces.roots()] == [4, 4]


def test_runs_in_pool_workers_are_whole_labelled_and_distinct(tmp_path, traces):
    run_script(
        tmp_path,
        """
        import multiprocessing, random, swaycheck
        @swaycheck.agent
        def analyst(prompt):
            random.seed(1)
            return swaycheck.tool(str.upper)(prompt)

        analyst("before the fork")
        with multiprocessing.get_context("fork").Pool(3) as pool, swaycheck.labels(arm="negative"):
            pool.map(analyst, "abcdefghi", chunksize=1)
        """,
    )
    assert len({root.trace for root in traces.roots() if "swaycheck.label.arm" in root}) == 9
    traces.assert_whole()


def test_a_pools_spans_are_counted_and_its_results_are_untouched(tmp_path, traces):
    run_script(
        tmp_path,
        """
        import multiprocessing, swaycheck
        from concurrent.futures import ProcessPoolExecutor
        context = multiprocessing.get_context("fork")

        @swaycheck.tool
        def double(number):
            return 2 * number

        @swaycheck.agent
        def analyst():
            with context.Pool(1) as pool, ProcessPoolExecutor(1, context) as executor:
                assert pool.map(double, range(4), 2) == list(pool.imap(double, range(4), 2)) == [0, 2, 4, 6]
                assert list(executor.map(double, range(4), chunksize=3)) == [0, 2, 4, 6]

        analyst()
        """,
    )
    assert traces.roots()[0]["swaycheck.span_count"] == 13
    traces.assert_whole()


def test_an_agent_keeps_the_labels_of_the_block_that_called_it(traces):
    @swaycheck.agent
    async def analyst(prompt):
        return prompt

    @swaycheck.agent
    def streamer(prompt):
        yield prompt

    async def main():
        pending, streams = [], []
        for arm in ("positive", "negative"):
            with swaycheck.labels(arm=arm):
                pending.append(analyst(arm))
                streams.append(streamer(arm))
        with swaycheck.labels(study="s"):
            assert [list(stream) for stream in streams] == [["positive"], ["negative"]]
            return await asyncio.gather(*pending)

    assert inspect.iscoroutinefunction(analyst)
    assert asyncio.run(main()) == ["positive", "negative"]
    assert [root["swaycheck.label.study"] for root in traces.roots()] == ["s"] * 4
    assert all(root["swaycheck.label.arm"] == root.prompt for root in traces.roots())


def test_a_spawned_worker_redacts_the_keys_in_its_environment(tmp_path, traces):
    run_script(
        tmp_path,
        """
        import multiprocessing, os, swaycheck

        @swaycheck.tool
        def fetch():
            return "refused " + os.environ["SEARCH_API_KEY"]

        @swaycheck.agent
        def analyst():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(fetch)

        if __name__ == "__main__":
            analyst()
        """,
        SEARCH_API_KEY="FAKE-from-the-environment-1",
    )
    assert traces.one("execute_tool").result == "refused [REDACTED]"


def arms_by_prompt(traces):
    return {root.prompt: root.attributes.get("swaycheck.label.arm") for root in traces.roots()}


def test_a_thread_that_outlives_its_run_leaves_its_labels_behind(traces):
    analyst, go = swaycheck.agent(lambda prompt: prompt), threading.Event()

    def later():
        go.wait()
        analyst("bare")
        with swaycheck.labels(user="bob"):
            analyst("labelled")

    thread = threading.Thread(target=later)
    with swaycheck.labels(arm="positive"):
        swaycheck.agent(lambda prompt: thread.start())("first")
    go.set()
    thread.join()
    assert arms_by_prompt(traces) == {"first": "positive", "bare": None, "labelled": None}
    assert traces.roots()[-1]["swaycheck.label.user"] == "bob"


def test_a_queues_worker_does_each_job_for_whoever_put_it(traces):
    jobs = queue.Queue()
    job = swaycheck.agent(lambda prompt: prompt)

    def loop():
        for function, argument in iter(jobs.get, None):
            function(argument)
            jobs.task_done()

    def hand_over(function, argument):
        jobs.put((function, argument))
        jobs.join()

    analyst, worker = swaycheck.agent(lambda prompt: hand_over(search, prompt)), threading.Thread(target=loop)
    with swaycheck.labels(arm="positive"):
        worker.start()
        analyst("a")
    analyst("b")
    with swaycheck.labels(arm="negative"):
        hand_over(job, "c")
    hand_over(job, "d")
    jobs.put(None)
    worker.join()
    assert queries_by_prompt(traces) == {"a": ["a"], "b": ["b"], "c": [], "d": []}
    assert arms_by_prompt(traces) == {"a": "positive", "b": None, "c": "negative", "d": None}


def test_a_reply_or_a_borrowed_connection_is_no_job(traces):
    analyst, replies, connections = swaycheck.agent(lambda prompt: prompt), queue.Queue(), queue.Queue()
    connections.put("connection")
    with swaycheck.labels(arm="positive"):
        replies.put("reply")
        connections.put(connections.get())

    def handle_request():
        return replies.get()

    def serve():
        return handle_request()

    for take, prompt in ((serve, "served"), (connections.get, "borrowed")):
        thread = threading.Thread(target=lambda take=take, prompt=prompt: (take(), analyst(prompt)))
        thread.start()
        thread.join()
    assert arms_by_prompt(traces) == {"served": None, "borrowed": None}


def test_a_sub_agent_that_outlives_its_run_keeps_its_steps_in_it(traces):
    @swaycheck.agent
    async def follow_up(go):
        await go.wait()
        await asyncio.to_thread(search, "late")

    @swaycheck.agent
    async def analyst(go, tasks):
        tasks.append(asyncio.create_task(follow_up(go)))
        await asyncio.sleep(0)

    async def main():
        go, tasks = asyncio.Event(), []
        await analyst(go, tasks)
        go.set()
        await tasks[0]

    asyncio.run(main())
    assert traces.one("execute_tool").parent == traces.one("invoke_agent follow_up").id
    assert len(traces.roots()) == 1


@pytest.mark.parametrize("patch", ["", "monkey.patch_all()"])
def test_greenlets_stay_with_their_run(tmp_path, traces, patch):
    if not importlib.util.find_spec("gevent"):
        pytest.skip("gevent is not installed")
    code = f"""
        from gevent import monkey
        {patch}
        import gevent, gevent.pool, swaycheck
        search = swaycheck.retriever(lambda query: gevent.sleep(0), name="search")
        pool = gevent.pool.Pool(2)

        @swaycheck.agent
        def analyst(prompt):
            pool.map(search, [prompt + " map"])
            list(pool.imap(search, [prompt + " imap"]))
            gevent.get_hub().threadpool.spawn(search, prompt + " thread").get()

        gevent.joinall([gevent.spawn(analyst, prompt) for prompt in "ab"], raise_error=True)
    """
    assert run_script(tmp_path, code).stderr == ""
    assert queries_by_prompt(traces) == {p: [f"{p} imap", f"{p} map", f"{p} thread"] for p in "ab"}
    traces.assert_whole()
