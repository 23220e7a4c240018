package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
	"allot/store"
)

func upkeepCommands() []*cobra.Command {
	return []*cobra.Command{backupCommand(), restoreCommand(), unknownJobsCommand(), metricsTokenCommand()}
}

func backupCommand() *cobra.Command {
	var site siteFlags
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of the database while the server runs",
		Long: "Write a consistent copy of the database while the server runs.\n\n" +
			"It holds everyone's scripts and environments, so only its owner can read it, and\nit takes the server's own admin.token, which --config and --data find.",
		Example: "  allot admin backup /var/backups/allot/monday.db --config /etc/allot/allot.toml",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: runs(func(ctx context.Context, out console, args []string) error {
			if err := checkReplaceable(args[0]); err != nil {
				return err
			}
			err := site.call(ctx, func(api *client.Client) error { return download(ctx, api, args[0]) })
			if err == nil {
				out.notef("wrote %s; it holds secrets, so keep it as safe as the server", args[0])
			}
			return err
		}),
	}
	site.register(command, "act as the server that runs")
	return command
}

// checkReplaceable lets a backup replace an earlier one, but never, say, the database itself.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info.Size() == 0 || store.IsBackup(file) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a backup, so it stays as it is: name another file", path)
}

// download leaves an earlier backup in place until the new one is whole and on disk.
func download(ctx context.Context, api *client.Client, path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".allot-backup-")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(api.Backup(ctx, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	sent, err := store.Inspect(ctx, file.Name())
	if err != nil {
		return fmt.Errorf("what the server sent is no sound backup: %w", err)
	}
	// A server that has lost its database starts a new site, whose nightly backups must not replace the old one's.
	if earlier, err := store.Inspect(ctx, path); err == nil && earlier.ClusterID != sent.ClusterID {
		return fmt.Errorf("%s is a backup of another site, so it stays as it is: name another file, or move that one away", path)
	}
	return os.Rename(file.Name(), path)
}

func restoreCommand() *cobra.Command {
	var site siteFlags
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup in place of the database of a server that is stopped",
		Long: "Put a backup in place of the database of a server that is stopped. The old one is kept.\n\n" +
			"Running jobs are left alone, and no id is used again. Jobs that waited in the backup\nare held, since they may have run meanwhile. Without --config or --data, the data\nfolder is " + defaultDataDir + ".",
		Example: "  allot admin restore /var/backups/allot/monday.db --config /etc/allot/allot.toml",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: runs(func(ctx context.Context, out console, args []string) error {
			dir, err := site.dir()
			if err != nil {
				return err
			}
			file, err := os.Open(args[0]) // SQLite would not say why it cannot
			if err != nil {
				return fmt.Errorf("cannot read the backup: %w", err)
			}
			if err := cmp.Or(file.Close(), checkOwner(dir)); err != nil {
				return err
			}
			done, err := store.Restore(ctx, dir, args[0], time.Now())
			if err != nil {
				return err
			}
			out.notef("restored %s as it was at %s, and signed everyone out", dir, credentialTime(&wire.Time{Time: done.BackedUpAt}))
			if done.Kept != "" {
				out.notef("the database that it replaced is in %s", done.Kept)
			}
			if !done.FollowsSlurm {
				out.notef("held %s that waited then; ids go on from %d, and `allot admin unknown-jobs` will list what began since", cluster.Count(done.Held, "job"), done.NextJob)
			} else {
				out.notef("no policy goes into Slurm until techstaff have seen `allot admin slurm plan`")
			}
			out.notef("now start the server, and remove again any token or person that was removed since")
			return nil
		}),
	}
	site.register(command, "restore for the server that runs")
	return command
}

// checkOwner keeps root from leaving files that the server's account could not open.
func checkOwner(dir string) error {
	var stat syscall.Stat_t
	if syscall.Stat(dir, &stat) == nil && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another account: run this as the server's, as with `sudo -u '#%d'`", dir, stat.Uid)
	}
	return nil
}

func unknownJobsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "unknown-jobs",
		Short:   "List the jobs on nodes that a restored database has no record of",
		Example: "  allot admin unknown-jobs",
		Args:    takes(cobra.NoArgs),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, _ []string) error {
			jobs, err := api.UnknownJobs(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return out.json(jobs)
			}
			rows := [][]string{{"JOB", "USER", "NODE", "ENDED", "EXIT CODE"}}
			for _, job := range jobs {
				ended, code := "still runs", ""
				if job.EndedAt != nil {
					ended = credentialTime(job.EndedAt)
				}
				if job.ExitCode != nil {
					code = strconv.Itoa(*job.ExitCode)
				}
				rows = append(rows, []string{job.Job.String(), string(job.User), string(job.Node), ended, code})
			}
			return out.table(rows)
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func metricsTokenCommand() *cobra.Command {
	var request wire.MetricsTokenRequest
	command := &cobra.Command{
		Use:     "metrics-token",
		Short:   "Print a token that reads /metrics and nothing else",
		Example: "  allot admin metrics-token --name prometheus > allot.token",
		Args:    takes(cobra.NoArgs),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, _ []string) error {
			issued, err := api.IssueMetricsToken(ctx, request)
			if err != nil {
				return err
			}
			out.notef("it works for as long as %s is techstaff, or until `allot admin revoke %d`", issued.User, issued.ID)
			return out.line(issued.Token)
		}),
	}
	command.Flags().StringVar(&request.Name, "name", "", "what the token is for")
	return command
}
