package ics

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the appliance has no zone files
)

// zone returns the zone of a TZID, or nil. A known name counts for more than
// the calendar's own definition, which is often out of date.
func (c *calendar) zone(id string) *time.Location {
	zone, seen := c.zones[id]
	if !seen && c.budget.spend(1000) {
		if zone = namedZone(id); zone == nil && c.defined[id] != nil {
			zone = c.define(id)
		}
		// Some programs put their own name first: /mozilla.org/20070129_1/Europe/Berlin.
		for parts := strings.SplitN(id, "/", 6); zone == nil && len(parts) > 1; parts = parts[1:] {
			zone = namedZone(strings.Join(parts[1:], "/"))
		}
		if c.budget >= 0 { // or the zone is incomplete
			c.zones[id] = zone
		}
	}
	return zone
}

func namedZone(name string) *time.Location {
	if name == "GMT Standard Time" { // unlike GMT, it has summer time
		name = "Europe/London"
	} else if _, rest, ok := strings.Cut(windowsZones, "|"+strings.TrimSuffix(name, " Standard Time")+"="); ok {
		name, _, _ = strings.Cut(rest, "|")
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil
	}
	return zone
}

// A change is a moment at which a zone takes another offset.
type change struct{ at, from, to wall }

// define makes a zone of a VTIMEZONE, by way of the TZif format (RFC 8536).
func (c *calendar) define(id string) *time.Location {
	var changes []change
	for _, observance := range c.defined[id].Children {
		if !c.budget.spend(10) || slices.ContainsFunc(observance.Props, func(p Prop) bool { return !c.budget.spend(1 + len(p.Value)) }) {
			return nil
		}
		changes = append(changes, c.changes(observance)...)
	}
	if len(changes) == 0 {
		return nil
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	var moments, kinds, records []byte
	offsets := []wall{changes[0].from}
	for _, ch := range changes {
		if !slices.Contains(offsets, ch.to) && len(offsets) < math.MaxUint8 {
			offsets = append(offsets, ch.to)
		}
		moments = binary.BigEndian.AppendUint64(moments, uint64(ch.at))
		kinds = append(kinds, byte(slices.Index(offsets, ch.to)))
	}
	for _, offset := range offsets {
		records = append(binary.BigEndian.AppendUint32(records, uint32(offset)), 0, 0)
	}
	empty := append([]byte("TZif2"), make([]byte, 39)...)
	header := slices.Clone(empty[:32])
	for _, count := range []int{len(changes), len(offsets), 1} {
		header = binary.BigEndian.AppendUint32(header, uint32(count))
	}
	zone, _ := time.LoadLocationFromTZData(id, slices.Concat(empty, header, moments, kinds, records, []byte{0})) // nil if it is nonsense
	return zone
}

// changes returns the onsets of a STANDARD or DAYLIGHT part, from 1970 to about 2100.
func (c *calendar) changes(observance *Component) (changes []change) {
	start, err := parseValue(observance.Get("DTSTART").Value)
	from, okFrom := parseOffset(observance.word("TZOFFSETFROM"))
	to, okTo := parseOffset(observance.word("TZOFFSETTO"))
	if err != nil || !okFrom || !okTo {
		return nil
	}
	start.zone = time.FixedZone("", int(from))
	onsets := []wall{start.wall}
	if r, err := parseRule(observance.Get("RRULE").Value, start.wall); err == nil && r.unit == year {
		times, _ := r.between(start, 0, 130*year, &c.budget) // a spent budget is reported with the event
		onsets = append(onsets, times[:min(len(times), 1000)]...)
	}
	for _, p := range observance.All("RDATE") {
		for value := range strings.SplitSeq(p.Value, ",") {
			if t, err := parseValue(value); err == nil {
				onsets = append(onsets, t.on(start.zone))
			}
		}
	}
	for _, onset := range onsets {
		changes = append(changes, change{onset - from, from, to})
	}
	return changes
}

func parseOffset(text string) (wall, bool) {
	t, err := time.Parse("-070000", (text + "00")[:min(len(text)+2, 7)])
	_, offset := t.Zone()
	return wall(offset), err == nil
}

// windowsZones maps the names that Windows uses, less " Standard Time", to the time zone database's.
const windowsZones = "|Dateline=Etc/GMT+12|UTC-11=Etc/GMT+11|Aleutian=America/Adak|Hawaiian=Pacific/Honolulu|Marquesas=Pacific/Marquesas" +
	"|Alaskan=America/Anchorage|UTC-09=Etc/GMT+9|UTC-08=Etc/GMT+8|Pacific Standard Time (Mexico)=America/Tijuana|Pacific=America/Los_Angeles" +
	"|US Mountain=America/Phoenix|Mountain Standard Time (Mexico)=America/Mazatlan|Mountain=America/Denver|Yukon=America/Whitehorse" +
	"|Central America=America/Guatemala|Central=America/Chicago|Easter Island=Pacific/Easter|Central Standard Time (Mexico)=America/Mexico_City" +
	"|Canada Central=America/Regina|SA Pacific=America/Bogota|Eastern Standard Time (Mexico)=America/Cancun|Eastern=America/New_York" +
	"|Haiti=America/Port-au-Prince|Cuba=America/Havana|US Eastern=America/Indiana/Indianapolis|Turks And Caicos=America/Grand_Turk" +
	"|Paraguay=America/Asuncion|Atlantic=America/Halifax|Venezuela=America/Caracas|Central Brazilian=America/Cuiaba|SA Western=America/La_Paz" +
	"|Pacific SA=America/Santiago|Newfoundland=America/St_Johns|Tocantins=America/Araguaina|E. South America=America/Sao_Paulo" +
	"|SA Eastern=America/Cayenne|Argentina=America/Argentina/Buenos_Aires|Greenland=America/Nuuk|Montevideo=America/Montevideo" +
	"|Magallanes=America/Punta_Arenas|Saint Pierre=America/Miquelon|Bahia=America/Bahia|UTC-02=Etc/GMT+2|Azores=Atlantic/Azores" +
	"|Cape Verde=Atlantic/Cape_Verde|Greenwich=Atlantic/Reykjavik|Sao Tome=Africa/Sao_Tome|Morocco=Africa/Casablanca" +
	"|W. Europe=Europe/Berlin|Central Europe=Europe/Budapest|Romance=Europe/Paris|Central European=Europe/Warsaw|W. Central Africa=Africa/Lagos" +
	"|Jordan=Asia/Amman|GTB=Europe/Bucharest|Middle East=Asia/Beirut|Egypt=Africa/Cairo|E. Europe=Europe/Chisinau|Syria=Asia/Damascus" +
	"|West Bank=Asia/Hebron|South Africa=Africa/Johannesburg|FLE=Europe/Kyiv|Israel=Asia/Jerusalem|South Sudan=Africa/Juba" +
	"|Kaliningrad=Europe/Kaliningrad|Sudan=Africa/Khartoum|Libya=Africa/Tripoli|Namibia=Africa/Windhoek|Arabic=Asia/Baghdad" +
	"|Turkey=Europe/Istanbul|Arab=Asia/Riyadh|Belarus=Europe/Minsk|Russian=Europe/Moscow|E. Africa=Africa/Nairobi|Volgograd=Europe/Volgograd" +
	"|Iran=Asia/Tehran|Arabian=Asia/Dubai|Astrakhan=Europe/Astrakhan|Azerbaijan=Asia/Baku|Russia Time Zone 3=Europe/Samara" +
	"|Mauritius=Indian/Mauritius|Saratov=Europe/Saratov|Georgian=Asia/Tbilisi|Caucasus=Asia/Yerevan|Afghanistan=Asia/Kabul" +
	"|West Asia=Asia/Tashkent|Ekaterinburg=Asia/Yekaterinburg|Pakistan=Asia/Karachi|Qyzylorda=Asia/Qyzylorda|India=Asia/Kolkata" +
	"|Sri Lanka=Asia/Colombo|Nepal=Asia/Kathmandu|Central Asia=Asia/Bishkek|Bangladesh=Asia/Dhaka|Omsk=Asia/Omsk|Myanmar=Asia/Yangon" +
	"|SE Asia=Asia/Bangkok|Altai=Asia/Barnaul|W. Mongolia=Asia/Hovd|North Asia=Asia/Krasnoyarsk|N. Central Asia=Asia/Novosibirsk" +
	"|Tomsk=Asia/Tomsk|China=Asia/Shanghai|North Asia East=Asia/Irkutsk|Singapore=Asia/Singapore|W. Australia=Australia/Perth" +
	"|Taipei=Asia/Taipei|Ulaanbaatar=Asia/Ulaanbaatar|Aus Central W.=Australia/Eucla|Transbaikal=Asia/Chita|Tokyo=Asia/Tokyo" +
	"|North Korea=Asia/Pyongyang|Korea=Asia/Seoul|Yakutsk=Asia/Yakutsk|Cen. Australia=Australia/Adelaide|AUS Central=Australia/Darwin" +
	"|E. Australia=Australia/Brisbane|AUS Eastern=Australia/Sydney|West Pacific=Pacific/Port_Moresby|Tasmania=Australia/Hobart" +
	"|Vladivostok=Asia/Vladivostok|Lord Howe=Australia/Lord_Howe|Bougainville=Pacific/Bougainville|Russia Time Zone 10=Asia/Srednekolymsk" +
	"|Magadan=Asia/Magadan|Norfolk=Pacific/Norfolk|Sakhalin=Asia/Sakhalin|Central Pacific=Pacific/Guadalcanal|Russia Time Zone 11=Asia/Kamchatka" +
	"|New Zealand=Pacific/Auckland|UTC+12=Etc/GMT-12|Fiji=Pacific/Fiji|Chatham Islands=Pacific/Chatham|UTC+13=Etc/GMT-13" +
	"|Tonga=Pacific/Tongatapu|Samoa=Pacific/Apia|Line Islands=Pacific/Kiritimati|"
