from semsearch.store.local.sqlite.matching import Matcher as Matcher
