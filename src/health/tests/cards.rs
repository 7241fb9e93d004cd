//! Links, memory sizes, and cards that no driver has listed.

super::stories! {
    an_idle_link_is_no_problem:
        [Narrow("a"), SlowLink("a"), Lists("a"), Busy("a"), Minutes(60), Open("")];
    a_link_that_is_narrow_in_a_probe_warns_until_a_load_finds_it_wide:
        [Narrow("a"), Lists("ab"), Pass("ab"), Open("link_narrowed a"), Unhealthy(""), Narrow(""), Lists("ab"), Restart(1), Lists("ab"),
         Open("link_narrowed a"), Pass("a"), Open("")];
    a_job_shows_a_lower_generation_and_its_end_changes_nothing:
        [SlowLink("a"), AtWork("a"), Lists("a"), Open("link_narrowed a"), AtWork(""), Lists("a"), Open("link_narrowed a")];
    a_link_that_narrows_once_the_job_is_over_is_no_problem:
        [AtWork("a"), Lists("a"), AtWork(""), Narrow("a"), Lists("a"), Open("")];
    a_link_can_be_taken_as_usual_and_a_further_loss_warns_again:
        [Narrow("a"), Lists("a"), Pass("a"), Clear("a"), Open(""), Restart(0), Lists("a"), Pass("a"), Open(""),
         SlowLink("a"), Pass("a"), Open("link_narrowed a")];
    a_link_that_was_accepted_is_raised_once_the_card_does_better:
        [Narrow("a"), Lists("a"), Pass("a"), Clear("a"), Narrow(""), Pass("a"), Narrow("a"), Pass("a"), Open("link_narrowed a")];
    a_card_in_another_slot_leaves_its_poor_link_behind:
        [Narrow("a"), Lists("a"), Pass("a"), Moves('a', 'c'), Reboot, Lists("a"), Open("")];

    memory_that_shrinks_by_a_quarter_is_no_problem_and_by_more_is_one:
        [Lists("a"), Offers(6), Lists("a"), Open(""), Offers(5), Lists("a"), Open("memory_shrunk a"), Unhealthy(""),
         Offers(8), Lists("a"), Open("")];
    memory_that_shrinks_across_a_reboot_is_noticed_and_keeps_its_age:
        [Lists("a"), Reboot, Offers(1), Lists("a"), Minutes(30), Restart(0), Alerting("memory_shrunk a")];
    memory_that_shrinks_during_the_upgrade_is_noticed:
        [Lists("a"), OnlyTheInventory, Offers(1), Lists("a"), Open("memory_shrunk a")];
    a_size_of_zero_says_nothing:
        [Lists("a"), Offers(0), Lists("a"), Open("")];
    a_smaller_size_can_be_taken_as_usual:
        [Lists("a"), Offers(4), Lists("a"), Clear("a"), Restart(0), Lists("a"), Open(""), Offers(2), Lists("a"), Open("memory_shrunk a")];
    a_smaller_card_in_the_slot_has_not_shrunk:
        [Lists("a"), Lists("a"), NewUuid('a'), Offers(4), Reboot, Lists("a"), Open("")];

    a_twin_that_was_never_listed_warns_until_it_is:
        [Plugged("abc"), Lists("ab"), Open("device_unlisted c"), Unhealthy(""), Minutes(30), Restart(0), Alerting("device_unlisted c"),
         Lists("abc"), Open("")];
    a_twin_that_was_once_listed_is_missing:
        [Plugged("ab"), Lists("ab"), Lists("a"), Open("device_missing b")];
    a_twin_for_a_guest_is_not_unlisted:
        [Plugged("ab"), Vfio("b"), Lists("a"), Open("")];
    an_excluded_twin_is_not_unlisted:
        [Plugged("ab"), Lists("a"), Open("device_unlisted b"), Exclude('b'), Lists("a"), Open("")];
    a_twin_that_another_driver_lists_is_not_unlisted:
        [Plugged("ab"), Lists("a"), MesaLists("b"), Open("")];
    too_few_devices_explains_an_unlisted_twin:
        [Expect("gpu=2"), Plugged("ab"), Lists("a"), Open("too_few_devices gpu")];
    a_crash_of_the_driver_does_not_end_an_unlisted_twins_ticket:
        [Plugged("ab"), Lists("a"), Minutes(30), Crashes("nv"), Alerting("device_unlisted b"), Lists("a"), AgeInMinutes(30)];
}
