"""What the benchmark runs, and the flops that each piece of work needs at the least."""

from typing import NamedTuple


class Work(NamedTuple):
    job: str
    model: str
    sizes: dict[str, int]
    target: float | None = None  # how many times faster than the peer
    peer_options: dict[str, str] = {}

    def label(self) -> str:
        sizes = ", ".join(f"{name} {value:,}" for name, value in self.sizes.items()) or "rbf(ard)"
        approximate = " (peer approximate)" if self.peer_options.get("solver") == "default" else ""
        return f"{self.model} {self.job}, {sizes}{approximate}"

    def flops(self) -> float:
        size = {"rows": 4096, "columns": 8, "batch": 256, "inducing": 128} | self.sizes
        n, m, batch, columns = size["rows"], size["inducing"], size["batch"], size["columns"]
        if self.job == "call":
            return batch * n**3 / 3
        neural, sparse = self.model.startswith("ne-"), "svgp" in self.model
        features = 32 if neural else columns
        mlp = 2 * (columns * 64 + 64 * 64 + 64 * 32) if neural else 0
        if self.job == "predict":  # one triangular product a query
            anchors = m if sparse else n
            return size["queries"] * (mlp + 2 * features * anchors + anchors**2)
        if sparse:
            return (
                3 * batch * mlp
                + 3 * features * m * (2 * batch + m)
                + 3 * (1 + size.get("latents", 1)) * m**2 * batch
                + 10 * m**3 / 3
            )
        return 3 * n * mlp + 3 * features * n**2 + n**3


HEADLINE = [
    Work("step", "ne-gp", {"rows": 618}, 4),
    Work("step", "ne-gp", {"rows": 2048}, 6),
    Work("step", "ne-gp", {"rows": 5740}, 5),
    Work("step", "ne-svgp", {"batch": 256, "inducing": 128}, 6),
    Work("step", "ne-svgp", {"batch": 1024, "inducing": 512}, 4),
    Work("predict", "ne-gp", {"rows": 2048, "queries": 10_000}, 2),
    Work("predict", "ne-svgp", {"inducing": 128, "queries": 100_000}, 8),
    Work("predict", "ne-gp", {"rows": 618, "queries": 1}, 15),
    Work("predict", "ne-svgp", {"inducing": 128, "queries": 1}, 15),
]
APPROXIMATE = [Work("step", "ne-gp", {"rows": 5740}, 1, {"solver": "default"})]
PLAIN = [
    Work("step", "gp", {"rows": 300}, 2),
    Work("step", "gp", {"rows": 2048}, 2),
    Work("predict", "gp", {"rows": 2048, "queries": 10_000}, 2),
    Work("predict", "gp", {"rows": 618, "queries": 1}, 2),
]
LIKELIHOODS = [
    *(
        Work("step", f"svgp+{name}", {"batch": 256}, 5)
        for name in ("bernoulli", "student-t", "poisson", "negative-binomial", "gamma")
    ),
    *(
        Work("step", f"svgp+{name}", {"batch": 256, "latents": count}, 5)
        for name in ("softmax", "coregional")
        for count in (3, 14)
    ),
]
STUDIES = [
    Work("study", "ne-svgp", {"epochs": 50, "batch": 256}, 4, {"splits": "ccpp"}),
    Work("study", "ne-gp", {"epochs": 200, "batch": 0}, 4, {"splits": "concrete"}),
]
FITS = [Work("fit", "gp", {}, 10, {"splits": "concrete"})]
WIDE = [
    *(Work("step", "ne-gp", {"rows": n}) for n in (30, 127, 257, 1023, 1025, 4097)),
    *(Work("step", model, {"rows": 1000, "columns": d}) for model in ("gp", "ne-gp") for d in (1, 500)),
    *(Work("step", "svgp", {"batch": b, "inducing": m}) for b, m in ((33, 17), (257, 129), (2048, 64))),
    *(
        Work("predict", "ne-gp", {"rows": n, "queries": q})
        for n, q in ((30, 100_000), (4097, 1), (4097, 10), (4097, 300))
    ),
    Work("predict", "gp", {"rows": 1000, "columns": 500, "queries": 10_000}),
    Work("predict", "svgp", {"inducing": 128, "queries": 1_000_000}),
    *(Work("call", "cholesky", {"rows": n, "batch": 256}) for n in (32, 64, 129, 256)),
]
