"""The `simulate` command: flags in, tables out. Heavy imports wait inside the commands that need them."""

import logging
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import simulate
from simulate.cli.streams import guarded_streams
from simulate.errors import InputError, RunError

if TYPE_CHECKING:
    from simulate.api.results import Results

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

ModelFlag = Annotated[
    str | None, Option("--model", metavar="NAME", help="A built-in model, or file.py:Name. Default: scaled-linear.")
]
Dim = Annotated[str | None, Option(metavar="LIST", help="The paper's N, such as 2,4 or 2:6.")]
Distance = Annotated[str | None, Option(metavar="LIST", help="|a0|·‖b0‖, such as 0,2 or 0:10:0.5.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other parameter of the model. VALUE is TOML.")
]
File = Annotated[Path | None, Argument(metavar="[FILE]", help="An experiment in TOML. Flags override it.")]
Seed = Annotated[str | None, Option(metavar="INTEGER", help="Default: 0.")]
Workers = Annotated[int | None, Option(help="Processes. Default: the cores allowed.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Default: results/<the file's stem>.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start afresh, replacing the results in DIR.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"simulate {simulate.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Test singular learning theory by simulation."""


def _parameters(dim: str | None, distance: str | None, assignments: list[str] | None) -> dict[str, Any]:
    from simulate.cli import flags

    swept = {key: flags.sweep(key, text) for key, text in (("dim", dim), ("distance", distance)) if text is not None}
    assigned = flags.assignments(assignments or [])
    for key in swept.keys() & assigned.keys():
        raise InputError(f"{key} is given both by --{key} and by --set")
    return swept | assigned


@app.command()
def theory(model: ModelFlag = None, dim: Dim = None, distance: Distance = None, assignments: Set = None) -> None:
    """Print what theory knows of a model, as CSV."""
    from simulate.comparison.known import theory_rows
    from simulate.storage import tables

    sys.stdout.buffer.writelines(tables.encode(theory_rows(model, _parameters(dim, distance, assignments))))


@app.command()
def run(
    file: File = None,
    model: ModelFlag = None,
    dim: Dim = None,
    distance: Distance = None,
    assignments: Set = None,
    n: Annotated[str | None, Option(metavar="LIST", help="Sample sizes. Default: 100,1000,10000.")] = None,
    target_se: Annotated[
        str | None, Option(metavar="SE", help="Run until 2nG and 2nT have this standard error. Default: 0.01.")
    ] = None,
    replications: Annotated[
        str | None, Option(metavar="COUNT", help="Datasets in each cell; with a target, the most.")
    ] = None,
    sampler: Annotated[str | None, Option(metavar="NAME", help="Default: blackjax. exact needs no MCMC.")] = None,
    design: Annotated[str | None, Option(metavar="NAME", help="auto (default), sobol or independent.")] = None,
    loo: Annotated[bool | None, Option("--loo/--no-loo", help="Also measure two_n_LOO.")] = None,
    method: Annotated[
        str | None, Option(metavar="LIST", help="Learners: bayes (default), variational, map, ml.")
    ] = None,
    beta: Annotated[
        str | None, Option(metavar="LIST", help="Temper bayes: the likelihood's power. Default: 1.")
    ] = None,
    criteria: Annotated[
        bool | None, Option("--criteria/--no-criteria", help="Also measure the free energy, WBIC, BIC, AIC and DIC.")
    ] = None,
    draws: Annotated[str | None, Option(metavar="COUNT", help="The length of each chain.")] = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Run an experiment, or go on with it, and compare the results with theory."""
    from simulate.cli import flags

    settings = {"n": flags.sweep("n", n), "sampler": sampler, "design": design, "loo": loo}
    settings |= {"target_se": flags.value(target_se), "replications": flags.value(replications)}
    # Under their flags' names, since --set may give a model's own parameter called beta or draws.
    settings |= {"--method": flags.sweep("method", method), "--beta": flags.sweep("beta", beta)}
    settings |= {"--criteria": criteria, "--draws": flags.value(draws)}
    where = {"model": model, "out": out, "workers": workers, "scheduler": scheduler, "overwrite": overwrite}
    arguments = settings | where | {"seed": flags.value(seed)}
    results = _resumable(simulate.run, file, arguments, _parameters(dim, distance, assignments))
    from simulate.cli import terminal  # not before, so that a refusal does not wait for pandas

    terminal.show(results)
    raise typer.Exit(1 if results.failed else 0)


@app.command()
def coefficient(
    file: File = None,
    model: ModelFlag = None,
    dim: Dim = None,
    distance: Distance = None,
    assignments: Set = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the learning coefficient of each model, without data, and compare it with theory."""
    from simulate.cli import flags

    where = {"model": model, "out": out, "workers": workers, "scheduler": scheduler, "overwrite": overwrite}
    arguments = where | {"seed": flags.value(seed)}
    results = _resumable(simulate.coefficient, file, arguments, _parameters(dim, distance, assignments))
    from simulate.cli import terminal

    terminal.show_coefficients(results)


def _resumable(
    command: Callable[..., "Results"], file: Path | None, arguments: Mapping[str, object], parameters: dict[str, Any]
) -> "Results":
    """Call it, and where it is cut short, say how to go on."""
    for key in parameters.keys() & {*arguments, "progress"}:
        raise InputError(
            f"--set takes parameters of the model, and {key} is none; see simulate {command.__name__} --help"
        )
    again = "the same command without --overwrite" if arguments["overwrite"] else "the same command"
    go_on = f"Finished blocks are saved: {again} goes on from them."
    try:
        return command(file, **arguments, **parameters)
    except KeyboardInterrupt:
        print(f"Interrupted. {go_on}", file=sys.stderr)
        raise typer.Exit(130) from None
    except RunError as error:
        raise RunError(f"{error}. {go_on}") from None


@app.command()
def report(
    folder: Folder,
    x: Annotated[
        str | None, Option("--x", metavar="PARAMETER", help="The swept number on the figures' x axis.")
    ] = None,
) -> None:
    """Make the figures, report.html and summary.tex again, from the tables alone."""
    print(simulate.load(folder).write_report(x=x))


@app.command()
def replay(
    folder: Folder,
    cell: Annotated[int, Option(help="The row's cell.")],
    replication: Annotated[int, Option(help="The row's replication.")],
    out: Annotated[Path, Option(metavar="DIR2", help="Where dataset.csv and posterior.nc go.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace those two files.")] = False,
) -> None:
    """Rebuild the dataset and the posterior behind one row, and print the row."""
    from simulate.storage import tables

    replayed = simulate.replay(folder, cell, replication, out, overwrite=overwrite)
    sys.stdout.buffer.writelines(tables.encode([{"cell": cell, "replication": replication} | replayed.row]))
    for note in [*(f"Note: {note}." for note in replayed.notes), f"dataset.csv and posterior.nc are in {out}"]:
        print(note, file=sys.stderr)


def main() -> None:
    # Dask logs a lost scheduler with tracebacks, beside the error that we raise for it.
    for name in ("distributed.client", "distributed.core", "distributed.batched", "tornado.application"):
        logging.getLogger(name).disabled = True
    with guarded_streams(), warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app()
        except (InputError, RunError) as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2 if isinstance(error, InputError) else 3)


def _show_warning(message: Warning | str, *_where: object, **_more: object) -> None:
    """One line, without the place in the source."""
    print(f"warning: {message}", file=sys.stderr)
