#!/bin/sh
# Lays bin/allot and all that goes with it out below a prefix. Run it from the repository's root.
set -eu
umask 022
prefix=$1 here=cmd/allot/packaging
doc=$prefix/share/doc/allot

put() { # MODE FOLDER FILE...
  mode=$1 folder=$2
  shift 2
  mkdir -p "$folder"
  install -m "$mode" "$@" "$folder"
}
write() { # FILE, from standard input
  mkdir -p "$(dirname "$1")"
  cat >"$1"
}

put 755 "$prefix/bin" bin/allot
put 644 "$prefix/lib/systemd/system" "$here"/systemd/*
write "$prefix/lib/sysusers.d/allot.conf" <"$here/sysusers.conf"
write "$prefix/lib/tmpfiles.d/allot.conf" <"$here/tmpfiles.conf"

# These stay off PATH, where a real Slurm's commands may be.
mkdir -p "$prefix/lib/allot/slurm"
for name in sacct salloc sbatch scancel scontrol sinfo squeue srun sshare; do
  ln -sf ../../../bin/allot "$prefix/lib/allot/slurm/$name"
done

bin/allot completion bash | write "$prefix/share/bash-completion/completions/allot"
bin/allot completion zsh | write "$prefix/share/zsh/site-functions/_allot"
bin/allot completion fish | write "$prefix/share/fish/vendor_completions.d/allot.fish"

put 644 "$doc" README.md
put 644 "$doc/docs" docs/*.md
put 644 "$doc/docs/images" docs/images/*.png
put 644 "$doc/docs/examples" docs/examples/*
put 644 "$prefix/share/allot" "$here/allot.toml" "$here/agent.env"

# The licences of what is built in: Go's library, each module, and the browser's libraries.
put 644 "$doc/licences/go" "$(go env GOROOT)/LICENSE"
for library in static/vendor/*; do
  put 644 "$doc/licences/${library##*/}" "$library"/LICENSE*
done
modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/allot)
echo "$modules" | sort -u | while read -r module dir; do
  mkdir -p "$doc/licences/$module"
  find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
    -exec install -m 644 {} "$doc/licences/$module" \;
done
