"""The site's one Django app, with a folder for each topic.

Services write and selectors read. Views, commands and jobs only parse their input, call those, and respond.
"""
