"""A module for each paper, with its `RUNS` by key and a function `page` from their figures to paragraphs.

`BEHIND` has the runs behind each heading, which the page gives as commands.
"""

from paper_sections import rate, residential, sound, translution

SECTIONS = {"translution": translution, "residential": residential, "rate": rate, "sound": sound}
