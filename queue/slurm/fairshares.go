package slurm

import (
	"context"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/policy"
)

// FairShares gives where each account and user stands in Slurm's own tree.
func (b *Backend) FairShares(ctx context.Context) (shares []cluster.FairShare, err error) {
	output, err := b.options.Runner.Run(ctx, "sshare", "--all", "--noheader", "--parsable2", "--format=Account,User,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare")
	if err != nil {
		return nil, err
	}
	site, names := b.Snapshot().Site, b.translator.Names()
	users := usersByUnixAccount(site)
	for line := range strings.Lines(output) {
		cells := strings.Split(strings.TrimSpace(line), "|")
		if len(cells) != 8 || cells[0] == "root" || cells[1] != "" && users[cells[1]] == "" {
			continue
		}
		share := cluster.FairShare{Account: names.Footing(site, policy.Terms{Account: cells[0]}).Account, User: users[cells[1]]}
		for i, figure := range []*float64{&share.Shares, &share.NormShares, &share.Usage, &share.NormUsage, &share.EffectiveUsage, &share.Factor} {
			*figure, _ = strconv.ParseFloat(cells[2+i], 64) // "parent" and a blank are 0
		}
		shares = append(shares, share)
	}
	return shares, nil
}
