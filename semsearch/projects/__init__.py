"""Searches folders with no step before, through an index for each project in the user's cache."""

from semsearch.projects.caches import ProjectCache, clear_caches, list_caches
from semsearch.projects.project import Project

__all__ = ["Project", "ProjectCache", "clear_caches", "list_caches"]
