package handlers

var _ = addArea(area{access: map[who]string{
	overseers: `GET /slurm; GET /api/slurm`,
	techstaff: `
		POST /slurm/plan; POST /slurm/apply; POST /slurm/trust; POST /slurm/adopt; POST /slurm/adopt/decline
		POST /api/slurm/plan; POST /api/slurm/apply; POST /api/slurm/trust; POST /api/slurm/adopt; POST /api/slurm/adopt/decline`,
}})
