#!/bin/sh
# Usage: lay_out_project.sh FOLDER
# A user's project: an environment, a helper that it imports only after the start-up check,
# an editable install, an installed package that it uses, and one that it does not.
set -eu
mkdir -p "$1/src/rules" "$1/site/physics-1.0.dist-info" "$1/site/unused-1.0.dist-info"
cp "$(dirname "$0")/awkward.py" "$1"
cd "$1"
cat >task.py <<'END'
import awkward, physics, rules
class Task(awkward.Guess):
    def pay(self, action):
        if self.steps == 1000:
            import rare
        return super().pay(action)
END
echo 'BONUS = 5' | tee rare.py src/rules/__init__.py site/physics.py site/unused.py >/dev/null
for name in physics unused; do
    printf 'Name: %s\nVersion: 1.0\n' "$name" >"site/$name-1.0.dist-info/METADATA"
    echo "$name.py,," >"site/$name-1.0.dist-info/RECORD"
done
