from longmemgen.corpus.store.calls import Usage, usage

__all__ = ["Usage", "usage"]
