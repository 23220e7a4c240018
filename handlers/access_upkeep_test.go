package handlers

// A backup takes the server's own token, which none of the people has.
var _ = addArea(area{access: map[who]string{
	who(0):    `POST /api/backups`,
	overseers: `GET /metrics`,
	techstaff: `GET /api/operations/unknown-jobs; POST /api/metrics-tokens`,
}})
