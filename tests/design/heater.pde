# The most heat under a limit on the temperature: the peak is q/(8 k), and k = 4 is best.
# value k = 4
# value q = 32
unknown k = 1 in [0.5, 10]
unknown q = 1
space x in [0, 1]
field T
equation -k*T_xx = q
boundary T = 0
maximize q - k^2
constraint hot: maximum(T) <= 1
constraint q >= 0.1
