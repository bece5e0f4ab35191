from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from evaluation.files.indexes import FileIndex

NAMES = st.text("aAß%_ .0é\udc80😀", min_size=1, max_size=2)
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)


@given(st.lists(PATHS, min_size=1, max_size=30))
def test_the_index_answers_as_a_sorted_list_would(paths):
    with closing(FileIndex()) as index:
        added = [index.add(path, len(path), [place]) for place, path in enumerate(paths)]
        assert added == [path not in paths[:place] for place, path in enumerate(paths)]
        listed = sorted(set(paths))
        assert list(index.list_all()) == listed
        assert list(index.list_all(3)) == [path for path in listed if len(path) <= 3]
        for path in listed:
            folder = path.rpartition("/")[0]
            start = f"{folder}/".casefold() if folder else ""
            under = [each for each in listed if each.casefold().startswith(start)]
            assert index.locate(path) == (len(path), [paths.index(path)])
            assert list(index.list_spellings(path)) == [each for each in listed if each.casefold() == path.casefold()]
            assert list(index.list_tree(folder)) == under
            assert list(index.list_folder(folder)) == [each for each in under if each.count("/") == path.count("/")]
