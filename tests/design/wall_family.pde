# Two layers that meet anywhere. Their resistances add up.
# value flux = 1.9047619048
# value slope = -0.4761904762
parameter a in [0.2, 0.9]
space x in [0, 1]
shape left = interval(0, a)
shape right = box - left
field T1 in left
field T2 in right
equation T1_xx = 0
equation 4*T2_xx = 0
boundary T1 = 1 on x = 0
boundary T2 = 0 on x = 1
interface [T1, T1_x] = [T2, 4*T2_x] between left, right
output flux = -T1_x(x = 0, a = 11/30)
output slope = T2_x(x = a)(a = 11/30)
