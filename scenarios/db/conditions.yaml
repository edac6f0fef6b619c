# The one booking that the airline scenarios in ../conditions call about. It goes on top of airline.yaml.
reservations:
  LY6K4R:
    fare_type: refundable
    passengers: [{first_name: Simon, last_name: Parker}]
    bookings:
      - {journey_id: FL_LK662_20270423, fare_paid: 320, seat: 12C}
