package why

// strays explains the machines and units that a restored or recovered controller has no record of.
func strays(f *findings) {
	for _, stray := range f.Strays {
		c := cause{kind: "stray", state: "was made after the backup that the controller was restored from, and is no longer managed", incidental: true}
		if stray.Recovery {
			c.state = "was made while the controller that was recovered was out of touch, and is no longer managed"
		}
		c.Since, c.Error = stray.Found, "it is "+stray.Where
		entity := Entity{Kind: stray.Kind, ID: stray.ID}
		if stray.Model != "" {
			entity.ID += " of model " + stray.Model
		} else if _, namesake := f.unit[stray.ID]; namesake {
			entity.ID += " " + stray.Where
		}
		c.remedies = []remedy{
			{advice: "Its workload runs on, untouched. Copy what you need from it, and take it down by hand"},
			run("To stop these reports", "grigri dismiss-strays"),
		}
		f.root(entity, c)
	}
}
