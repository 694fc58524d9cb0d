#!/bin/sh
# Add MIL Viewer to this user's applications, and let it open slides. --remove takes it out again.
# The program stays in this folder, so run this again if you move it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/mil-viewer.desktop
types=$data/mime/packages/mil-viewer.xml
icon=$data/icons/hicolor/scalable/apps/mil-viewer.svg

if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$types" "$icon"
else
    case $here in *[\"\`\$\\%]*)
        echo "A desktop entry cannot name this folder; move it to one without \" \` \$ \\ or %." >&2
        exit 1 ;;
    esac
    install -Dm644 "$here/icon.svg" "$icon"
    install -Dm644 "$here/mil-viewer.xml" "$types"
    install -Dm644 "$here/mil-viewer.desktop" "$entry"
    printf 'Exec="%s/mil-viewer" view %%f\n' "$here" >> "$entry"
fi
if command -v update-mime-database > /dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database > /dev/null; then update-desktop-database "$data/applications"; fi
