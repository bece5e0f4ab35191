#!/bin/sh
# Starts $TEST_BROWSER without its address bar's pop-ups. Chromium loads those two pages for every context, even when
# headless, which takes a second of CPU. It obeys only the last --disable-features, so this extends Playwright's.
features=WebUIOmniboxPopup,WebUIOmniboxAimPopup
for argument; do
    case $argument in --disable-features=*) features="$features,${argument#*=}" ;; esac
done
exec "$TEST_BROWSER" "$@" "--disable-features=$features"
