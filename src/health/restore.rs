//! Takes in the stored history, at the start or whenever its file can first be read.

use super::{History, Now};
use crate::model::{Device, Labels};

impl History {
    /// The stored history is the older one, and gains what has been learnt without it.
    pub fn restore(&mut self, stored: Self, devices: &[Device], now: &Now) {
        let learnt = std::mem::replace(self, stored);
        self.attach(devices);
        let mut clock = self.clock.clone();
        clock.advance(now, false);
        let moment = clock.moment();
        for mut record in learnt.devices {
            record.move_to_clock(moment);
            match self
                .devices
                .iter_mut()
                .find(|stored| stored.handle == record.handle)
            {
                Some(stored) => stored.add(record),
                None => self.devices.push(record),
            }
        }
        for (name, mut record) in learnt.drivers {
            record.episodes.move_to_clock(moment);
            self.drivers
                .entry(name)
                .or_default()
                .episodes
                .add(record.episodes);
        }
        for mut problem in learnt.open {
            if !self.open.iter().any(|stored| stored.is(&problem)) {
                problem.begin(moment.minus(problem.stood_for()), moment);
                self.open.push(problem);
            }
        }
        self.carried_out.extend(learnt.carried_out);
    }

    /// Matches the stored records with the inventory. The two are separate files, and a crash or
    /// an older release may have changed an id in the inventory alone.
    fn attach(&mut self, devices: &[Device]) {
        let has_its_uuid = |card: &Labels, device: &Device| {
            card.uuid.is_some()
                && card.uuid == device.description.uuid
                && card.driver == device.driver
        };
        let mut unclaimed: Vec<_> = devices.iter().collect();
        self.devices
            .iter_mut()
            .for_each(|record| record.handle = None);
        for fits in [Labels::is, has_its_uuid, Labels::is_in_place_of] {
            for record in self
                .devices
                .iter_mut()
                .filter(|record| record.handle.is_none())
            {
                let found = unclaimed
                    .iter()
                    .position(|device| fits(&record.card, device));
                record.handle = found.map(|at| unclaimed.remove(at).live.handle);
            }
        }
    }
}
