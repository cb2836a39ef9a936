# The scripted agent. The folder that it is given holds the draft and the change, each with its result.
set -e
if [ "$GOALKEEPER_KIND" = draft ]; then
    step=$1/draft
else
    step=$1/change
fi
xargs -0 rm -f -- < "$step/paths"  # a file that is copied over another would keep that one's mode
cp -R "$step/files/." .
cp "$step/result.json" "$GOALKEEPER_RESULT"
