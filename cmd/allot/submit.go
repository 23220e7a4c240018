package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
	"allot/queue/sbatch"
)

const submitHelp = `Submit a job from a file, standard input or --wrap.

It takes sbatch's options, which override SBATCH_* variables, which override the
script's #SBATCH lines. Whatever follows SCRIPT goes to the script. The job gets
this folder, environment and umask.

Some of sbatch's options:
  -J, --job-name NAME      -A, --account FACILITY[:REPO]   -p, --partition NAME
  -t, --time 2:00:00       -c, --cpus-per-task N           --mem 64G
  -G, --gpus [TYPE:]N      -N, --nodes N                   -n, --ntasks N
  -a, --array 1-100%10     -d, --dependency afterok:12     -H, --hold
  -o, --output FILE        -e, --error FILE                -D, --chdir FOLDER

  --wrap COMMAND   run one shell command and not a script
  --parsable       print the id alone
  -W, --wait       wait for the job, and exit with its exit code
  --test-only      say what it would ask for and cost; submit nothing`

func submitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:                   "submit [sbatch options] [SCRIPT [ARG…]]",
		Short:                 "Submit a job",
		Long:                  submitHelp,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
	}
	jsonFlag(command, new(bool)) // for the help alone
	command.RunE = runs(func(ctx context.Context, out console, args []string) error {
		line, flags, err := sbatch.SplitCommandLine(args, map[string]bool{"json": false})
		if err != nil {
			return err
		}
		if line.Help || line.Version {
			return describe(command, line, out)
		}
		return submit(ctx, line, flags["json"] != "", out)
	})
	return command
}

// describe answers sbatch's --help and --version.
func describe(command *cobra.Command, line sbatch.CommandLine, out console) error {
	if line.Help {
		return command.Help()
	}
	return out.line("allot version " + version)
}

func submit(ctx context.Context, line sbatch.CommandLine, asJSON bool, out console) error {
	job, err := readDraft(ctx, line, out)
	if err != nil {
		return job.withSiteMistakes(ctx, err)
	}
	api, err := client.Find()
	if err != nil {
		return err
	}
	if job.request.TestOnly {
		return quote(ctx, api, job, asJSON, out)
	}
	return send(ctx, api, job, job.request.Wait, asJSON, out, func(submitted wire.Submitted) error {
		switch {
		case job.request.Parsable:
			return out.line(submitted.ID)
		case job.request.Quiet:
			return nil
		}
		return out.line("Submitted batch job " + submitted.ID.String())
	})
}

func quote(ctx context.Context, api *client.Client, job draft, asJSON bool, out console) error {
	summary, err := api.Check(ctx, job.submission())
	if err != nil {
		return job.blame(err)
	}
	return printSummary(job, summary, asJSON, out)
}

// send submits a job, and has announce print it unless JSON is wanted.
func send(ctx context.Context, api *client.Client, job draft, wait, asJSON bool, out console, announce func(wire.Submitted) error) error {
	submit := api.SubmitBriefly
	if wait || asJSON {
		submit = api.SubmitReliably
	}
	submitted, err := submit(ctx, job.submission())
	if err != nil {
		return job.blame(err)
	}
	job.warn(out, submitted.Warnings)
	switch {
	case asJSON && wait: // the one JSON value is the job as it ends
	case asJSON:
		err = out.json(submitted)
	default:
		err = announce(submitted)
	}
	if err != nil {
		return fmt.Errorf("job %s was submitted, but that cannot be printed: %w", submitted.ID, err)
	}
	if wait {
		return awaitSubmitted(ctx, api, submitted, asJSON, out)
	}
	return nil
}

// awaitSubmitted ends with the job's exit code, as sbatch --wait does.
func awaitSubmitted(ctx context.Context, api *client.Client, submitted wire.Submitted, asJSON bool, out console) error {
	job, err := (&watcher{api: api, out: out, answered: true}).await(ctx, submitted.Job)
	if err != nil {
		out.notef("no longer waiting for job %s, which carries on", submitted.ID)
		return err
	}
	if asJSON {
		if err := out.json(wire.Submitted{Job: job, Warnings: submitted.Warnings}); err != nil {
			return err
		}
	}
	if job.State == cluster.Completed {
		return nil
	}
	out.notef("%s", howItEnded(job))
	if job.ExitCode == nil {
		return exitCode(1)
	}
	return exitCode(max(1, *job.ExitCode))
}
