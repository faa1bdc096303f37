"""Fits a linear SVM, with the same result whatever else the process is training.

scikit-learn's liblinear shares one random generator among the threads of a process, so only one
of them may fit at a time. Run as a program, this fits one in a process of its own.
"""

import pickle
import subprocess
import sys
import threading
import warnings

from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from deskhand.domain.errors import UnavailableError

# About what it takes to start a process and import scikit-learn.
_MAX_WAIT_SECONDS = 2
_generator_lock = threading.Lock()
# Each takes over a hundred megabytes.
_child_slots = threading.Semaphore(2)


def fit_svm(svm: LinearSVC, features: sparse.csr_matrix, labels: ArrayLike) -> LinearSVC:
    """Rather than wait for another tenant's long fit, it uses a child process."""
    while not _generator_lock.acquire(timeout=_MAX_WAIT_SECONDS):
        if _child_slots.acquire(blocking=False):
            try:
                return _fit_in_child(svm, features, labels)
            finally:
                _child_slots.release()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            return svm.fit(features, labels)
    finally:
        _generator_lock.release()


def _fit_in_child(svm: LinearSVC, features: sparse.csr_matrix, labels: ArrayLike) -> LinearSVC:
    command, work = [sys.executable, "-P", "-m", __name__], pickle.dumps((svm, features, labels))
    child = subprocess.run(command, input=work, stdout=subprocess.PIPE, check=False)
    if child.returncode:
        raise UnavailableError(f"A training process ended with status {child.returncode}.")
    return pickle.loads(child.stdout)


if __name__ == "__main__":
    pickle.dump(fit_svm(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
