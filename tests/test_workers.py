"""Jobs on several cores: the same answers, no fork, no guard, and deaths reported as what they were."""

import os
import pickle
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
import reference
from conftest import ROOT, WAREHOUSES

import facloc
from facloc.parallel import runner, workers
from facloc.parallel.runner import Runner
from facloc.parallel.workers import Shared, Worker
from facloc.read.study import gather_settings, read_study
from facloc.solvers.solve import solve_count

several_cores = pytest.mark.skipif(workers.cores() < 2, reason="needs two cores")


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.kill()
    worker.close()


def ran_in(worker, job, shared=None):
    shared = shared or Shared()
    assert worker.prepare(shared)
    return worker.run(job, shared)


def test_a_worker_gives_the_same_bytes_for_every_kind_of_problem(worker):
    for objective in ("kmeans", "distance", "worst", "coverage"):
        for ground, limits in (("globe", ["existing", "range"]), ("matrix", ["capacity", "service"])):
            case = reference.random_case(3, objective, ground, limits)
            settings = case.settings() | {"transport_rate": 1}
            for number, place in enumerate(settings.get("candidates", [])):
                place["plant_cost"] = 9 * number
            problem = read_study(gather_settings(None, None, settings)).problem
            job = partial(
                runner._run,
                partial(solve_count, problem, case.k, ()),
                (0, 0),
                runner.EFFORTS["quick"],
                runner.Proofs.IF_CHEAP,
            )
            here, there = job(), ran_in(worker, job, Shared([problem.distances], [problem.sites.ids]))
            assert repr(here) == repr(there)
            assert here.solution is None or here.solution.minimised == there.solution.minimised


def test_what_is_shared_is_sent_once_and_what_is_withheld_never():
    large, secret = bytes(10**6), object()
    assert len(Shared([large], [secret]).pickled([large, secret])) < 100 < len(pickle.dumps([large]))


def test_an_error_in_a_job_comes_back_as_itself(worker):
    with pytest.raises(ZeroDivisionError):
        ran_in(worker, partial(divmod, 1, 0))
    assert ran_in(worker, partial(print, "not an answer")) is None


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("death", "words"),
    [
        (partial(os._exit, 7), "exit status 7"),
        (partial(signal.raise_signal, signal.SIGTERM), "SIGTERM"),
        (partial(signal.raise_signal, getattr(signal, "SIGKILL", 0)), "SIGKILL.*memory"),
    ],
)
def test_a_death_is_reported_as_what_it_was(worker, death, words):
    with pytest.raises(facloc.WorkerError, match=words):
        ran_in(worker, death)
    assert ran_in(worker, partial(abs, -1)) == 1


@several_cores
def test_a_dying_worker_ends_the_command_with_a_short_error(run, monkeypatch):
    real_run = Worker.run
    monkeypatch.setattr(Worker, "run", lambda self, job, shared: real_run(self, partial(os._exit, 7), shared))
    monkeypatch.setattr(runner._Batch, "work_here", lambda self: None)
    ran = run("solve", WAREHOUSES, "-k", 3, 4)
    assert (ran.status, ran.out, ran.err) == (1, "", "Error: a worker process stopped with exit status 7.\n")


def test_without_an_interpreter_to_start_the_caller_does_the_work(monkeypatch):
    workers.stop_workers()
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    assert facloc.solve(WAREHOUSES, k=[3, 4]).option(4).objective_value == pytest.approx(20.666667)


@pytest.mark.skipif(sys.platform != "linux", reason="sizes pipes only on Linux")
def test_a_worker_starts_where_large_pipes_are_refused(worker, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("fcntl.fcntl", refuse)
    assert ran_in(worker, partial(abs, -1)) == 1


def wait_for_company(folder, work):
    """Ends only once two processes have started a job."""
    (folder / str(os.getpid())).touch()
    for _ in range(6000):
        if len(list(folder.iterdir())) > 1:
            break
        time.sleep(0.01)
    return os.getpid()


@several_cores
def test_the_caller_and_a_worker_run_at_once(tmp_path):
    workers.stop_workers()
    jobs = dict.fromkeys([1, 2], partial(wait_for_company, tmp_path))
    assert len({os.getpid(), *Runner(0, "quick", None, Shared(), arrays_dominate=False).map(jobs)}) == 2


@several_cores
def test_a_script_needs_no_guard_and_no_fork(tmp_path):
    (tmp_path / "queue.py").write_text("raise SystemExit('a worker imported from the working folder')")
    script = tmp_path / "scripts" / "study.py"
    script.parent.mkdir()
    script.write_text(f"""import os, facloc
from facloc.parallel import runner
os.fork = os.forkpty = None
runner._Batch.work_here = lambda self: None
print("once", [round(o.objective_value, 3) for o in facloc.solve({str(WAREHOUSES)!r}, k=[3, 4]).options])
""")
    command, environment = [sys.executable, "-X", "dev", script], os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "once [38.821, 20.667]\n", "")
