"""Pictures of results, as PNG or SVG."""

from __future__ import annotations  # so that inspect.signature works on names that only the type checker imports

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from semsearch._utils.files import atomic_write
from semsearch.errors import InputError, require_extra
from semsearch.types import PathLike

if TYPE_CHECKING:
    from semsearch.analysis.clusters import Cluster
    from semsearch.evaluation.sts import StsResult

_NAMED_CLUSTERS = 12  # more are numbered on the map, and named beside it
_LEGEND_ROWS = 40
_AS_WRITTEN: dict[str, Any] = {"parse_math": False}


def check_plot(path: PathLike) -> None:
    """Refuse a path that a plot cannot be written to, before the work that it would show."""
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise InputError(f'"{path}" is not a .png or .svg file; name one')
    if not Path(path).parent.is_dir():
        raise InputError(f'cannot write "{path}": its folder does not exist; create it first')
    require_extra("plot", "a plot was asked for", "matplotlib")


def plot_sts(results: Sequence[StsResult], path: PathLike) -> None:
    """Draw each result's cosines against its gold scores, with a row of panels for each model.

    Args:
        results: What `evaluate_sts` returned.
        path: A .png or .svg file to write.

    Raises:
        InputError: The file cannot be written, or the plot extra is missing.
    """
    rows = len({result.model for result in results})
    columns = -(-len(results) // rows)
    figure = _figure(path, 4.5 * columns, 4 * rows)
    for axes, result in zip(figure.subplots(rows, columns, squeeze=False).flat, results, strict=False):
        axes.scatter(result.gold, result.cosines, s=7, alpha=0.35, linewidths=0)
        title = f"{Path(result.model).name} on {Path(result.dataset).name}\nSpearman {result.cosine.spearman:.3f}"
        axes.set_title(title, fontsize=10, **_AS_WRITTEN)
        axes.set(xlabel="gold score", ylabel="cosine")
        axes.spines[["top", "right"]].set_visible(False)
    _save(figure, path)


def plot_clusters(clusters: Sequence[Cluster], path: PathLike) -> None:
    """Draw clustered documents on their first two principal components.

    Args:
        clusters: What `Index.cluster` returned.
        path: A .png or .svg file to write.

    Raises:
        InputError: The file cannot be written, or the plot extra is missing.
    """
    legend_columns = -(-len(clusters) // _LEGEND_ROWS)
    figure = _figure(path, 9 + 3 * legend_columns, 8)
    from matplotlib import colormaps

    axes, count = figure.subplots(), sum(len(cluster.points) for cluster in clusters)
    palette: Any = colormaps["tab10" if len(clusters) <= 10 else "tab20"]
    centres = []
    for cluster in clusters:
        points, colour = np.array(list(cluster.points.values())), palette((cluster.number - 1) % palette.N)
        name = f"{cluster.number}. {cluster.label:.36} ({cluster.size:,})"
        axes.scatter(*points.T, s=np.clip(12_000 / count, 6, 70), color=colour, alpha=0.7, linewidths=0, label=name)
        centres.append((cluster, np.median(points, axis=0), colour))
    axes.set(xticks=[], yticks=[], xlabel="first principal component", ylabel="second principal component")
    axes.margins(0.1)
    if clusters:
        legend = figure.legend(loc="outside right upper", ncols=legend_columns, fontsize=8, frameon=False)
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
            handle.set(sizes=[40], alpha=1)
            text.set(**_AS_WRITTEN)
    _label_centres(axes, centres)
    _save(figure, path)


def _label_centres(axes: Any, centres: Sequence[tuple[Cluster, Any, Any]]) -> None:
    """Put each label at the nearest free place on a spiral around its cluster's middle."""
    axes.figure.draw_without_rendering()
    taken: list[Any] = []
    for cluster, centre, colour in centres:
        text = f"{cluster.label:.36}" if len(centres) <= _NAMED_CLUSTERS else str(cluster.number)
        box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colour, "alpha": 0.9}
        style = {"ha": "center", "va": "center", "fontsize": 8, "bbox": box, "in_layout": False} | _AS_WRITTEN
        label = axes.annotate(text, centre, (0, 0), textcoords="offset points", **style)
        home = label.get_window_extent().padded(3)
        for turn in range(400):
            shift = 4 * turn**0.5 * np.array([np.sin(2.4 * turn), np.cos(2.4 * turn)])
            if not home.translated(*shift).count_overlaps(taken):
                break
        label.set_position(shift * 72 / axes.figure.dpi)
        taken.append(home.translated(*shift))


def _figure(path: PathLike, width: float, height: float) -> Any:
    check_plot(path)
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=120, layout="constrained")


def _save(figure: Any, path: PathLike) -> None:
    with atomic_write(Path(path)) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a script that the font lacks is drawn as boxes
        figure.savefig(file, format=Path(path).suffix[1:].lower())
