package main

// examples has those of each command that does not bring its own, by its path. A test parses every line.
func examples() map[string]string {
	return map[string]string{
		"allot": `
			allot demo                                # look around a simulated site
			allot login https://allot.example.org
			allot submit --gpus=1 --time=2h train.sh
			allot logs -f 12`,
		"allot submit": `
			allot submit train.sh
			allot submit --gpus=h100-80gb:2 --time=8h -A vision:video train.sh --lr 3e-4
			allot submit --array=1-100%10 sweep.sh
			allot submit --wait --wrap 'nvidia-smi -L'`,
		"allot check": `
			allot check train.sh
			allot check --gpus=4 --time=1h train.sh          # what if it asked for this?
			allot check --site site.toml --as alice train.sh # without a server`,
		"allot dsub": `
			allot dsub --input IN=s3://data/a.txt --output OUT=s3://data/a.sum --command 'wc "$IN" >"$OUT"'
			allot dsub --script align.sh --tasks samples.tsv --min-cores 8 --wait`,
		"allot templates show": `
			allot templates show sweep > sweep.sh`,
		"allot templates submit": `
			allot templates submit one-gpu --time 10
			allot templates submit mine/train --gpus=2 -- --seed 7`,
		"allot templates save": `
			allot templates save train train.sh
			allot templates save physics:lhc/train --job 12 --description 'Our usual run'`,
		"allot templates delete": `
			allot templates delete mine/train`,

		"allot queue": `
			allot queue --me
			allot queue --me --state failed,timeout
			allot queue -A vision:video --tasks --json`,
		"allot show": `
			allot show 12
			allot show 12_3 --json`,
		"allot logs": `
			allot logs -f 12
			allot logs 12_3 --stderr --tail 50
			allot logs 12 --grep 'loss (nan|inf)' -i -C 2`,
		"allot wait": `
			allot wait 12 && echo completed
			allot wait 12 13 --timeout 2h`,
		"allot nodes": `
			allot nodes
			allot nodes --json`,
		"allot more-time": `
			allot more-time ask 12 +2h 'The last epoch is slower than the rest'
			allot more-time list`,
		"allot more-time list": `
			allot more-time list`,
		"allot more-time grant": `
			allot more-time grant 3 # a number from allot more-time list`,
		"allot more-time decline": `
			allot more-time decline 3 'The node is due for maintenance'`,
		"allot extend": `
			allot extend 12 +2h
			allot extend 12 1-12:00:00`,

		"allot login": `
			allot login https://allot.example.org`,
		"allot logout": `
			allot logout`,
		"allot help": `
			allot help submit
			allot help admin token`,
		"allot completion": `
			allot completion bash --help # how to install it`,
		"allot completion bash": `
			allot completion bash > ~/.local/share/bash-completion/completions/allot`,
		"allot completion zsh": `
			allot completion zsh > "${fpath[1]}/_allot"`,
		"allot completion fish": `
			allot completion fish > ~/.config/fish/completions/allot.fish`,
		"allot completion powershell": `
			allot completion powershell | Out-String | Invoke-Expression`,

		"allot demo": `
			allot demo
			allot demo --port 0 --days 30`,
		"allot up": `
			allot up
			allot up --data ~/allot-data --simulate-gpus h100-80gb:4`,
		"allot serve": `
			allot serve --config /etc/allot/allot.toml`,
		"allot agent": `
			allot agent --server https://allot.example.org --token-file /etc/allot/node.token --data /var/lib/allot`,
		"allot report": `
			allot report --period last-month
			allot report -A vision --from 2027-01-01 --to 2027-03-31 --json`,

		"allot admin": `
			allot admin apply site.toml --dry-run
			allot admin drain gpu-03 --reason 'Replacing a fan'`,
		"allot admin apply": `
			allot admin apply site.toml --dry-run
			allot admin apply site.toml`,
		"allot admin export": `
			allot admin export > site.toml`,
		"allot admin token": `
			allot admin token alice --name 'nightly tests' --expires 30d`,
		"allot admin link": `
			allot admin link alice
			allot admin link admin --config /etc/allot/allot.toml # on the server's machine, without a token`,
		"allot admin credentials": `
			allot admin credentials
			allot admin credentials alice`,
		"allot admin revoke": `
			allot admin revoke 7 # an id from allot admin credentials`,
		"allot admin unlink": `
			allot admin unlink alice`,
		"allot admin node-token": `
			allot admin node-token gpu-01 > node.token`,
		"allot admin join-token": `
			allot admin join-token --nodes 'gpu-[01-16]' --expires 2h`,
		"allot admin slurm": `
			allot admin slurm plan
			allot admin slurm trust propose`,
		"allot admin slurm plan": `
			allot admin slurm plan
			allot admin slurm plan --commands`,
		"allot admin slurm apply": `
			allot admin slurm apply 3f9a1c07b2de # the plan's id, from allot admin slurm plan`,
		"allot admin slurm trust": `
			allot admin slurm trust
			allot admin slurm trust automatic`,
		"allot admin slurm include": `
			allot admin slurm include > allot.conf`,
		"allot admin slurm adopt": `
			allot admin slurm adopt --history-days 90`,
		"allot admin drain": `
			allot admin drain 'gpu-[01-08]' --reason 'Driver upgrade'`,
		"allot admin resume": `
			allot admin resume 'gpu-[01-08]'`,
	}
}
