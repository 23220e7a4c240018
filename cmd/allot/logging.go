package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"allot/cluster"
)

// withLogFlags lets a command that keeps running choose what it logs, and in which form.
func withLogFlags(command *cobra.Command) *cobra.Command {
	var format, level string
	command.Flags().StringVar(&format, "log-format", "text", "log in this `format`: text or json")
	command.Flags().StringVar(&level, "log-level", "info", "log from this `level` up: debug, info, warn or error")
	command.PreRunE = func(*cobra.Command, []string) error {
		log, err := logTo(os.Stderr, format, level)
		if err == nil {
			slog.SetDefault(log)
		}
		return err
	}
	return command
}

func logTo(out io.Writer, format, level string) (*slog.Logger, error) {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError}
	least, known := levels[cluster.Fold[string](level)]
	if !known {
		return nil, fmt.Errorf("--log-level: %q is not debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: least, ReplaceAttr: hidingSecrets()}
	switch cluster.Fold[string](format) {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format: %q is not text or json", format)
}

// hidingSecrets is for a token that someone has put where it does not belong, such as in a path.
func hidingSecrets() func([]string, slog.Attr) slog.Attr {
	secret := regexp.MustCompile(`(allot_[a-z]+_)(?:[A-Z2-7]{26,}|\d+_[0-9a-f]{32})`)
	return func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			if text := attr.Value.String(); strings.Contains(text, "allot_") {
				attr.Value = slog.StringValue(secret.ReplaceAllString(text, "${1}hidden"))
			}
		}
		return attr
	}
}

// newLog returns the log that the flags have chosen.
func newLog() *slog.Logger { return slog.Default() }
