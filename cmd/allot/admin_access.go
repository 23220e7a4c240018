package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
	"allot/portal"
)

func accessCommands() []*cobra.Command {
	return []*cobra.Command{tokenCommand(), linkCommand(), credentialsCommand(), revokeCommand(), unlinkCommand()}
}

func credentialTime(t *wire.Time) string {
	if t == nil {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04")
}

func tokenCommand() *cobra.Command {
	var request wire.TokenRequest
	command := &cobra.Command{
		Use:   "token USER",
		Short: "Print a new API token for a user",
		Args:  takes(cobra.ExactArgs(1)),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			if request.User = cluster.Fold[cluster.UserName](args[0]); request.User == "" {
				return fmt.Errorf("%q is not a user's name", args[0])
			}
			issued, err := api.IssueToken(ctx, request)
			if err != nil {
				return err
			}
			if asked, _ := cluster.ParseSpan(request.Expires); issued.ExpiresAt.Sub(issued.CreatedAt.Time) < cmp.Or(asked, portal.DefaultTokenLifetime).Duration() {
				out.notef("it expires sooner, at %s, with the token that made it", credentialTime(issued.ExpiresAt))
			}
			return out.line(issued.Token)
		}),
	}
	command.Flags().StringVar(&request.Name, "name", "", "what the token is for")
	command.Flags().StringVar(&request.Expires, "expires", "",
		fmt.Sprintf("how `long` it lasts, such as 12h or 30d (default %s, at most %s)", portal.DefaultTokenLifetime, portal.MaxTokenLifetime))
	return command
}

func linkCommand() *cobra.Command {
	var site siteFlags
	command := &cobra.Command{
		Use:   "link USER",
		Short: "Print a link that signs a user in once",
		Long: "Print a link that signs a user in once.\n\n" +
			"On the server's own machine, --config or --data needs no token and no sign-in\nprovider: it takes the right to read the data folder.",
		Args: takes(cobra.ExactArgs(1)),
		RunE: runs(func(ctx context.Context, out console, args []string) error {
			return site.call(ctx, func(api *client.Client) error {
				link, err := api.IssueSignInLink(ctx, cluster.UserName(args[0]))
				if err != nil {
					return err
				}
				return out.line(link.URL)
			})
		}),
	}
	site.register(command, "act as the server that runs")
	return command
}

func credentialsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "credentials [USER]",
		Short: "List sign-ins and tokens: a user's, or all that you may see",
		Args:  takes(cobra.MaximumNArgs(1)),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			credentials, err := api.Credentials(ctx, cluster.UserName(strings.Join(args, "")))
			if err != nil {
				return err
			}
			if asJSON {
				return out.json(credentials)
			}
			rows := [][]string{{"ID", "KIND", "HOLDER", "NAME", "MADE", "LAST USED", "EXPIRES"}}
			for _, c := range credentials {
				rows = append(rows, []string{
					c.ID.String(), c.Kind.Words(), cmp.Or(string(c.User), string(c.Node)), c.Name,
					credentialTime(&c.CreatedAt), credentialTime(c.LastUsedAt), credentialTime(c.ExpiresAt),
				})
			}
			return out.table(rows)
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "revoke ID",
		Short:                 "End a sign-in, a link or a token now",
		Args:                  takes(cobra.ExactArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			id, err := strconv.ParseUint(args[0], 10, 63)
			if err != nil { // not quoted, since it may well be the secret
				return cluster.Invalidf("that is not an id: `allot admin credentials` lists them")
			}
			revoked, err := api.Revoke(ctx, cluster.CredentialID(id))
			if err == nil {
				out.notef("revoked %s %d of %s", revoked.Kind.Words(), revoked.ID, cmp.Or(string(revoked.User), string(revoked.Node)))
			}
			return err
		}),
	}
}

func unlinkCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "unlink USER",
		Short:                 "Let an account be claimed again by single sign-on, ending its sign-ins and tokens",
		Args:                  takes(cobra.ExactArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			err := api.Unlink(ctx, cluster.UserName(args[0]))
			if err == nil {
				out.notef("unlinked %s: the next person who signs in with its e-mail, verified, claims it", args[0])
			}
			return err
		}),
	}
}
