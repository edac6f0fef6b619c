# The timetable that the airline scenarios share. Each scenario adds its caller's reservation, and whatever is special
# about the day: a disruption, a full cabin, another fare. The airline, its flights and its passengers are made up.
#
# Every flight runs daily, and FL_LK210_20270420 is flight LK210 on April 20. Times are local to each airport.
# Fares are in dollars: basic economy, main cabin, premium economy, business.
timetable:
  first_day: 2027-04-12  # a Monday
  last_day: 2027-04-30
  utc_offsets:
    {ATL: -4, BOS: -4, JFK: -4, MIA: -4, AUS: -5, MSP: -5, ORD: -5, DEN: -6, OAK: -7, PHX: -7, SEA: -7, SFO: -7, HNL: -10}

  flights:
    # Honolulu to San Francisco. LK106 lands the next morning.
    LK102: {route: HNL-SFO, departs: "13:00", arrives: "21:15", gate: E3, fares: [240, 360, 590, 1100]}
    LK106: {route: HNL-SFO, departs: "22:15", arrives: "06:30", gate: E5, fares: [220, 330, 560, 1050]}

    # Boston and Denver
    LK210: {route: BOS-DEN, departs: "07:00", arrives: "09:40", gate: B6, fares: [170, 240, 390, 720]}
    LK214: {route: BOS-DEN, departs: "12:30", arrives: "15:10", gate: B8, fares: [190, 280, 430, 760]}
    LK218: {route: BOS-DEN, departs: "18:15", arrives: "20:55", gate: B6, fares: [140, 200, 350, 680]}
    LK211: {route: DEN-BOS, departs: "08:20", arrives: "14:10", gate: A31, fares: [170, 240, 390, 720]}
    LK215: {route: DEN-BOS, departs: "15:40", arrives: "21:30", gate: A33, fares: [180, 260, 410, 740]}

    # Chicago and Atlanta
    LK320: {route: ORD-ATL, departs: "06:30", arrives: "09:30", gate: K2, fares: [100, 150, 260, 480]}
    LK322: {route: ORD-ATL, departs: "10:15", arrives: "13:15", gate: K4, fares: [120, 180, 290, 510]}
    LK324: {route: ORD-ATL, departs: "14:45", arrives: "17:45", gate: K2, fares: [120, 180, 290, 510]}
    LK326: {route: ORD-ATL, departs: "19:30", arrives: "22:30", gate: K7, fares: [110, 160, 270, 490]}
    LK321: {route: ATL-ORD, departs: "09:00", arrives: "10:05", gate: D12, fares: [110, 170, 280, 500]}
    LK325: {route: ATL-ORD, departs: "17:20", arrives: "18:25", gate: D14, fares: [120, 190, 300, 520]}

    # Seattle to San Francisco and Oakland
    LK430: {route: SEA-SFO, departs: "08:00", arrives: "10:10", gate: N1, fares: [90, 140, 230, 420]}
    LK432: {route: SEA-SFO, departs: "13:20", arrives: "15:30", gate: N3, fares: [100, 160, 250, 440]}
    LK434: {route: SEA-SFO, departs: "18:40", arrives: "20:50", gate: N1, fares: [100, 160, 250, 440]}
    LK440: {route: SEA-OAK, departs: "14:10", arrives: "16:15", gate: N9, fares: [90, 150, 240, 430]}

    # San Francisco to New York. LK558 lands the next morning.
    LK550: {route: SFO-JFK, departs: "07:15", arrives: "15:45", gate: F11, fares: [230, 340, 560, 1150]}
    LK552: {route: SFO-JFK, departs: "11:40", arrives: "20:10", gate: F12, fares: [250, 380, 600, 1200]}
    LK558: {route: SFO-JFK, departs: "22:30", arrives: "07:00", gate: F11, fares: [190, 290, 510, 1050]}

    # New York and Miami
    LK660: {route: JFK-MIA, departs: "08:10", arrives: "11:20", gate: C20, fares: [130, 190, 310, 590]}
    LK662: {route: JFK-MIA, departs: "13:00", arrives: "16:10", gate: C22, fares: [150, 220, 340, 620]}
    LK664: {route: JFK-MIA, departs: "19:05", arrives: "22:15", gate: C20, fares: [130, 190, 310, 590]}
    LK661: {route: MIA-JFK, departs: "12:15", arrives: "15:15", gate: H5, fares: [140, 210, 330, 610]}
    LK665: {route: MIA-JFK, departs: "17:30", arrives: "20:30", gate: H7, fares: [140, 230, 350, 630]}

    # Austin to Seattle, by way of Denver or nonstop
    LK770: {route: AUS-DEN, departs: "07:30", arrives: "08:45", gate: G4, fares: [90, 130, 220, 400]}
    LK772: {route: AUS-DEN, departs: "13:10", arrives: "14:25", gate: G4, fares: [100, 150, 240, 420]}
    LK780: {route: DEN-SEA, departs: "10:00", arrives: "11:50", gate: A40, fares: [110, 170, 270, 490]}
    LK782: {route: DEN-SEA, departs: "15:45", arrives: "17:35", gate: A42, fares: [110, 170, 270, 490]}
    LK784: {route: DEN-SEA, departs: "20:30", arrives: "22:20", gate: A40, fares: [110, 170, 270, 490]}
    LK790: {route: AUS-SEA, departs: "17:00", arrives: "19:25", gate: G9, fares: [260, 390, 560, 950]}

    # Minneapolis to Chicago, and on to Atlanta
    LK880: {route: MSP-ORD, departs: "07:20", arrives: "08:50", gate: J1, fares: [80, 120, 200, 360]}
    LK882: {route: MSP-ORD, departs: "11:50", arrives: "13:20", gate: J1, fares: [80, 130, 210, 370]}

    # Phoenix to Denver. Arizona keeps standard time, so in April the two cities are an hour apart.
    LK915: {route: PHX-DEN, departs: "13:35", arrives: "16:25", gate: B17, fares: [100, 150, 250, 450]}
    LK950: {route: PHX-DEN, departs: "15:30", arrives: "18:20", gate: B24, fares: [100, 170, 270, 470]}

  # Each is sold as one journey, such as FL_LK770_LK780_20270420, for the sum of its fares.
  connections:
    - [LK770, LK780]
    - [LK772, LK782]
    - [LK880, LK322]
    - [LK882, LK324]
