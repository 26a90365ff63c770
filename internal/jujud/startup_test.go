package jujud

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

type startupSuite struct{}

var _ = gc.Suite(startupSuite{})

func (startupSuite) TestOnlyUnchangedPagesOfTheProgramAreReleased(c *gc.C) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7    /my tools/jujud
Rss:                  4 kB
Anonymous:            0 kB
2000-3000 r--p 00001000 fe:00 7    /my tools/jujud
Anonymous:            4 kB
3000-4000 rw-p 00002000 fe:00 7    /my tools/jujud
Anonymous:            0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:            0 kB
5000-6000 r--s 00000000 fe:00 8    /my tools/db
Anonymous:            0 kB
`
	c.Check(cleanMappings(smaps, "/my tools/jujud"), jc.DeepEquals, []mapping{{0x1000, 0x2000}})
}
