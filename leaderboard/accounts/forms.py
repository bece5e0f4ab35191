"""The forms that name a team, invite a person and change a role."""

from django import forms

from leaderboard.models import Invitation, Role


class NameForm(forms.Form):
    name = forms.CharField(max_length=80)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)


class InvitationForm(forms.ModelForm):
    class Meta:
        model = Invitation
        fields = ["email", "role"]
