"""`predict --cluster`: batches on Dask's workers. The model travels there, so they need no shared folder."""

from __future__ import annotations

import pickle
import uuid
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.progress import Progress
from sharedtask.base.version import __version__
from sharedtask.discovery.system_files import code_digest, loose_file
from sharedtask.running.in_memory import Model, failure, predict_column
from sharedtask.running.workers.cluster import ClusterPool, _threads

Item = TypeVar("Item")
BATCHES_PER_WORKER = 2
"""One at work, and one on its way."""


def spread(
    cluster: ClusterPool, model: Model, subset: str, batches: Iterable[tuple[Item, Any]], progress: Progress
) -> Iterator[tuple[Item, Any]]:
    """Each item with the predictions for its inputs, in order. Only a few batches are under way at a time."""
    client = cluster.client
    if not (slots := client.nthreads()):
        progress.progress(subset, 0, None, "waiting for a Dask worker")
    # As a task and not as scattered data, which Dask could not make again after losing the worker that held it.
    remote = _submit(client, _receive, pickle.dumps(model), __version__, _installed_digest(model))
    under_way: deque[tuple[Item, Any]] = deque()
    for item, inputs in batches:
        under_way.append((item, _submit(client, _predict, remote, subset, pickle.dumps(inputs), slots)))
        while len(under_way) > BATCHES_PER_WORKER * max(len(slots), 1):
            yield _collect(*under_way.popleft())
            slots = client.nthreads()  # workers come and go
    while under_way:
        yield _collect(*under_way.popleft())


def _installed_digest(model: Model) -> str:
    """A class from a file, a script or a notebook travels with the model, so there is no installed copy to compare."""
    return "" if loose_file(model.system) or model.system.__module__ == "__main__" else code_digest(model.system)


def _submit(client: Any, function: Any, *arguments: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *arguments, key=f"{function.__name__.strip('_')}-{uuid.uuid4().hex}")


def _collect(item: Item, future: Any) -> tuple[Item, Any]:
    from distributed import KilledWorker

    try:
        return item, pickle.loads(future.result())
    except SharedTaskError:
        raise
    except KilledWorker:
        raise SharedTaskError("several Dask workers died on the same batch.\nHave they enough memory?") from None
    except CancelledError:
        raise SharedTaskError("the connection to the Dask scheduler was lost.\nCheck that it runs.") from None
    except Exception as error:
        remedy = "Install the same sharedtask and plugins on every worker."
        raise SharedTaskError(f"a Dask worker could not load the model: {error!r}\n{remedy}") from None


def _receive(pickled: bytes, version: str, digest: str) -> Model:
    model: Model = pickle.loads(pickled)
    if version != __version__ or digest != _installed_digest(model):
        raise SharedTaskError("a Dask worker has other code installed than this machine.\nInstall the same on both.")
    return model


def _predict(model: Model, subset: str, inputs: bytes, slots: dict[str, int]) -> bytes:
    from distributed import get_worker

    # A model predicts one batch at a time, and so gets the cores of all the worker's threads.
    model.threads = _threads(slots) * int(get_worker().state.nthreads)
    try:
        return pickle.dumps(predict_column(model, subset, pickle.loads(inputs)))
    except SharedTaskError:
        raise
    except (Exception, SystemExit) as error:
        raise failure(model.system, model.params[subset], error) from None
